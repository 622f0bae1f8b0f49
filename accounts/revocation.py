"""Stops an event stream or a long poll once the token or the sign-in behind it is gone."""

import asyncio
import functools
import itertools
from collections.abc import Awaitable, Collection
from typing import TypeVar

from asgiref.sync import sync_to_async
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import connections
from django.http import HttpRequest
from django.utils import timezone

from accounts.auth import AccountRequest
from accounts.models import Account, Token
from voicehook import news
from voicehook.background import forever, spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal

T = TypeVar("T")

FIRST_CHECK_S = 1  # for news that went out just before we listened; a quick poll is spared the query
CHECK_EVERY_S = 30  # for news that was lost

_watched: dict[asyncio.Queue[news.Item], AccountRequest] = {}


class Revoked(Refusal):
    def __init__(self) -> None:
        super().__init__(401, "revoked", "This token or sign-in has been revoked.")


async def unless_revoked(request: AccountRequest, wait: Awaitable[T]) -> T:
    """Cancels the wait and raises `Revoked`."""
    waiting, revocation = asyncio.ensure_future(wait), asyncio.create_task(_revocation(request))
    try:
        await sync_to_async(connections.close_all)()  # or the one that checked the credential is held all the while
        done, _ = await asyncio.wait([waiting, revocation], return_when=asyncio.FIRST_COMPLETED)
    finally:
        revocation.cancel()
        if waiting.cancel():
            await asyncio.wait([waiting])
    if revocation in done:
        revocation.result()
        raise Revoked
    return waiting.result()


async def _revocation(request: AccountRequest) -> None:
    async with news.listening(request.auth.pk) as unread:
        _watched[unread] = request
        _start_checking()
        try:
            await news_of_revoking(unread, FIRST_CHECK_S)
            while await in_database(_is_valid, request):
                await news_of_revoking(unread, None)
        finally:
            del _watched[unread]


async def news_of_revoking(unread: asyncio.Queue[news.Item], within_s: float | None) -> None:
    await news.wait_for(unread, ["revoked"], within_s)


@functools.cache
def _start_checking() -> None:
    async def check_again() -> None:
        await asyncio.sleep(CHECK_EVERY_S)
        await _check_all()

    spawn(forever(check_again))


async def _check_all() -> None:
    """Together, since a query for each of a thousand idle streams would be most of what they cost."""
    if watched := dict(_watched):
        doubtful = await in_database(_doubtful, watched.values())
        for unread in itertools.compress(watched, doubtful):
            unread.put_nowait({"type": "revoked"})


def _doubtful(requests: Collection[AccountRequest]) -> list[bool]:
    tokens = Token.objects.filter(pk__in={request.token.pk for request in requests if request.token})
    sessions = Session.objects.filter(pk__in={request.session.session_key for request in requests if not request.token})
    accounts = Account.objects.filter(pk__in={request.auth.pk for request in requests}, is_active=True)
    secrets = {pk: (password, salt) for pk, password, salt in accounts.values_list("pk", "password", "session_salt")}
    known = {
        *tokens.values_list("pk", flat=True),
        *sessions.filter(expire_date__gt=timezone.now()).values_list("pk", flat=True),
    }
    return [
        secrets.get(request.auth.pk) != (request.auth.password, request.auth.session_salt)
        or (request.token.pk if request.token else request.session.session_key) not in known
        for request in requests
    ]


def _is_valid(request: AccountRequest) -> bool:
    if request.token:
        return Token.objects.filter(pk=request.token.pk, account__is_active=True).exists()
    afresh = HttpRequest()
    afresh.session = SessionStore(request.session.session_key)
    return get_user(afresh).is_authenticated
