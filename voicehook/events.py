"""`GET /events`: an account's news as server-sent events. An open stream holds no thread and no database connection."""

import asyncio
import contextlib
import io
from collections import Counter
from typing import Any, cast

from channels.exceptions import StopConsumer
from channels.generic.http import AsyncHttpConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from ninja.errors import AuthenticationError
from pydantic_core import to_json

from accounts.auth import AccountRequest, person
from accounts.revocation import Revoked, unless_revoked
from voicehook import news
from voicehook.api import refuse
from voicehook.database import in_database
from voicehook.refusal import Refusal

PING_EVERY_S = 40  # proxies commonly close a connection that is idle for 60 s
# Daphne buffers without limit for a client that does not read. One that does read simply connects again.
MOST_BYTES = 2**20
MOST_STREAMS = 2000  # of one account, on one server
HEADERS = {b"Content-Type": b"text/event-stream", b"Cache-Control": b"no-store", b"X-Accel-Buffering": b"no"}

_streams: Counter[int] = Counter()


class EventStream(AsyncHttpConsumer):  # type: ignore[misc]
    channel_layer_alias = None  # news has one channel for all streams; one each would slow every message down
    streaming: asyncio.Task[None] | None = None

    async def dispatch(self, message: dict[str, Any]) -> None:
        """In place of the stock one, which visits the database thread and cannot notice a disconnect mid-response."""
        if message["type"] == "http.disconnect":
            if self.streaming and not self.streaming.cancel():
                self.streaming.result()
            raise StopConsumer
        self.streaming = self.streaming or asyncio.create_task(self._respond())

    async def _respond(self) -> None:
        request = cast(AccountRequest, ASGIRequest(self.scope, io.BytesIO()))
        try:
            await in_database(_identify, request)
            with contextlib.suppress(Revoked):
                await unless_revoked(request, self._stream(request.auth.pk))
        except (Refusal, AuthenticationError, DisallowedHost) as error:
            refusal = refuse(request, error)
            await self.send_headers(status=refusal.status_code, headers={b"Content-Type": b"application/json"})
            await self.send_body(refusal.content, more_body=True)
        finally:
            await self.send_body(b"")

    async def _stream(self, account_id: int) -> None:
        if _streams[account_id] >= MOST_STREAMS:
            raise Refusal(429, "too_many_streams", f"An account may have {MOST_STREAMS} event streams open.")
        _streams[account_id] += 1
        try:
            await self._pass_on(account_id)
        finally:
            _streams[account_id] -= 1

    async def _pass_on(self, account_id: int) -> None:
        async with news.listening(account_id) as unread:
            await self.send_headers(headers=HEADERS)
            frame, sent = _frame({"type": "connected"}), 0
            while sent < MOST_BYTES:
                await self.send_body(frame, more_body=True)
                sent += len(frame)
                try:
                    async with asyncio.timeout(PING_EVERY_S):
                        frame = _frame(await unread.get())
                except TimeoutError:
                    frame = b": ping\n\n"


def _identify(request: AccountRequest) -> None:
    request.get_host()
    if request.method != "GET":
        raise Refusal(405, "bad_request", "Use GET.")
    request.session = SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    request.user = get_user(request)
    for auth in person:
        if account := auth(request):
            request.auth = account
            return
    raise AuthenticationError


def _frame(item: news.Item) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (item["type"].encode(), to_json(item))


event_stream = EventStream.as_asgi()
