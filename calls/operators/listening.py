"""Hearing the call: one event at a time with `next`, or all of them as a stream.

Both wait first and take afterwards, as two steps, so that a request which is dropped while it waits takes nothing.
"""

import asyncio
import functools
import time
from collections.abc import AsyncIterator

from django.conf import settings

from calls.endings import CallOver
from calls.holding import Displaced
from calls.operators.acting import is_present, mailbox_of
from calls.operators.sessions import Session
from calls.room.packets import Json
from calls.runtime.live import LiveRoom
from calls.runtime.mailbox import STREAM_SIZE, Mailbox, ended_event
from calls.runtime.switchboard import in_room

LONGEST_WAIT_S = 120
PING_EVERY_S = 15


async def next_event(session: Session, timeout_s: float, after: int | None = None) -> Json:
    try:
        is_newest = await _wait_for_event(*session, min(max(timeout_s, 0), LONGEST_WAIT_S), after)
        return await _take_event(*session, is_newest, after)
    except CallOver as over:
        return await session.ending(over)


@in_room
async def take_back(live: LiveRoom, session: str, seq: int | None) -> None:
    """The caller no longer wants the answer to a `next`: the event that it got, or else the one it waits for."""
    inbox = mailbox_of(live, session).inbox
    if seq:
        inbox.give_back(seq)
    inbox.wake(superseded=not seq)
    live.recorder.note_change()


@in_room
async def _wait_for_event(live: LiveRoom, session: str, timeout_s: float, after: int | None) -> bool:
    mailbox = mailbox_of(live, session)
    if after is not None:
        mailbox.inbox.rewind(after)
    # A client that gave up on an earlier poll may have left its connection open.
    mailbox.inbox.wake(superseded=True)
    with live.change() as room:
        if is_present(mailbox, room):
            room.operators.active(mailbox.identity, timeout_s)
    is_newest = bool(mailbox.ended) or await mailbox.inbox.wait(timeout_s)
    await _ready_to_take(live, mailbox)
    return is_newest


async def _ready_to_take(live: LiveRoom, mailbox: Mailbox) -> None:
    """A turn leaves at once. A verdict is stored first, and holds up what is behind it."""
    if mailbox.holds_verdict:
        live.recorder.once_stored(functools.partial(setattr, mailbox, "stored_verdicts", mailbox.verdicts))
        await live.recorder.caught_up()
    live.tenure.require_here()


@in_room
async def _take_event(live: LiveRoom, session: str, is_newest: bool, after: int | None) -> Json:
    mailbox = mailbox_of(live, session)
    with live.change() as room:
        news = {"humans_present": len(room.roster.people), "human_state": room.roster.human_state.payload()}
        if not is_newest:
            return {"ok": True, "type": "timeout", "pending": mailbox.inbox.pending, "superseded": True, **news}
        if is_present(mailbox, room):
            room.operators.active(mailbox.identity)
            news |= room.works.freshness(mailbox.identity, room.floor.last_turn_at, settings.STALE_AFTER_S)
    if mailbox.holds_verdict:
        return {"ok": True, "type": "timeout", "pending": mailbox.inbox.pending, **news}
    if after is not None:  # again: since the wait, the room may have moved, or a stale request moved the cursor
        mailbox.inbox.rewind(after)
    answer = mailbox.take_next()
    live.tenure.handed_out(mailbox.inbox)
    return answer | news


@in_room
async def open_stream(live: LiveRoom, session: str, after: int | None) -> list[Json]:
    mailbox = mailbox_of(live, session)
    if after is not None:
        mailbox.stream.rewind(after)
    mailbox.stream.wake(superseded=True)
    with live.change() as room:
        peers = room.roster.peers(mailbox.identity)
    hello = {"type": "hello", "room": live.call.slug, "identity": mailbox.identity, "expires_in": None, "peers": peers}
    return [hello, {"type": "room-state", "peers": peers}]


async def stream(session: Session) -> AsyncIterator[list[tuple[int | None, Json]]]:
    """Batches of numbered events; an empty one when nothing has happened for a while."""
    try:
        while await _wait_for_stream(*session):
            batch = await _take_stream(*session)
            yield batch
            if batch and batch[-1][1]["type"] == "ended":
                return
    except CallOver as over:
        yield [(None, ended_event(over.reason))]
    except Displaced:
        yield [(None, {"type": "reconnecting", "reconnect": True})]


@in_room
async def _wait_for_stream(live: LiveRoom, session: str) -> bool:
    mailbox = mailbox_of(live, session)
    with live.change() as room:
        if is_present(mailbox, room):
            room.operators.streaming(mailbox.identity, PING_EVERY_S)
    is_newest = bool(mailbox.ended) or await mailbox.stream.wait(PING_EVERY_S)
    async with mailbox.replying:
        held_until = mailbox.stream_held_until
    await asyncio.sleep(held_until - time.monotonic())
    await _ready_to_take(live, mailbox)
    return is_newest


@in_room
async def _take_stream(live: LiveRoom, session: str) -> list[tuple[int | None, Json]]:
    mailbox = mailbox_of(live, session)
    if mailbox.holds_verdict:
        return []
    events = mailbox.stream.take(STREAM_SIZE)
    live.tenure.handed_out(mailbox.stream)
    return [*events, *([(None, ended_event(mailbox.ended))] if mailbox.ended else [])]
