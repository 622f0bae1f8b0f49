"""Gives a turn back when a client cancels the `next` that took it.

Older clients cancel with a separate request and ignore the answer, which may already be on its way. Without
sessions the SDK cannot match the two requests, so the endpoint hands each client an id and this module does.
"""

import contextlib
from collections import OrderedDict
from dataclasses import dataclass

from django.conf import settings

from calls.operators import listening
from calls.operators.sessions import Session
from calls.room.packets import Json
from voicehook import news
from voicehook.background import spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal

REMEMBERED = 1000


@dataclass(frozen=True)
class RequestName:
    client: str | None  # the id that the endpoint handed out, if the client sends it back
    request_id: str


@dataclass
class _Poll:
    session: Session
    cancelled: bool = False
    answer: Json | None = None


_polls: OrderedDict[RequestName, _Poll] = OrderedDict()


async def cancellable_next(name: RequestName, session: Session, timeout_s: float, after: int | None) -> Json:
    poll = _polls[name] = _Poll(session)
    if len(_polls) > REMEMBERED:
        _polls.popitem(last=False)
    try:
        poll.answer = await listening.next_event(session, timeout_s, after)
    finally:
        # Clients with no id share request numbers, and one's cancel must not replay another's turn.
        if not name.client or poll.answer is None:
            _polls.pop(name, None)
    if poll.cancelled:
        await _give_back(poll)
    return poll.answer


async def cancel(name: RequestName) -> None:
    if name in _polls or not settings.REDIS_URL:
        await _cancel_here(name)
    else:
        await in_database(news.publish, news.SERVERS, "mcp_cancel", name=name)


async def obey_other_servers() -> None:
    """The cancel is a request of its own, which a proxy may hand to any of them."""
    async with news.listening(news.SERVERS) as unread:
        while True:
            if (item := await unread.get())["type"] == "mcp_cancel":
                spawn(_cancel_here(RequestName(**item["name"])))


async def _cancel_here(name: RequestName) -> None:
    if poll := _polls.pop(name, None):
        poll.cancelled = True
        await _give_back(poll)


async def _give_back(poll: _Poll) -> None:
    if poll.answer is None or "seq" in poll.answer:
        with contextlib.suppress(Refusal):  # the call is over
            await listening.take_back(*poll.session, poll.answer["seq"] if poll.answer else None)
