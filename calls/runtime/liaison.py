"""Keeps a room's outlook on its owner's conversations up to date."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from calls.conversations import outlook
from calls.models import Call
from calls.room.conversing.partner import READ_CHARS
from calls.room.effects import Recall, TurnedTo
from calls.room.room import Room
from calls.runtime.terms import Terms
from voicehook import news
from voicehook.database import in_database

log = logging.getLogger(__name__)

READ_ALL_EVERY_S = 60  # for news that was lost, and settings that an admin has changed
RETRY_S, OPEN_WITHIN_S = 2, 20
MOST_NAMES_LEARNED = 30
OF_INTEREST = ("conversation", "question", "relay", "switches", "missed", "wish")


class Liaison:
    def __init__(
        self, call: Call, change: Callable[[], AbstractContextManager[Room]], terms: Terms, first: str
    ) -> None:
        self._first = first  # the conversation that the room opens with
        self._call, self._change, self._terms = call, change, terms
        self._unread: asyncio.Queue[news.Item] = asyncio.Queue()
        self._wishes: list[Recall | TurnedTo] = []
        self._is_open = False
        self.has_tried = asyncio.Event()  # the first person waits for this, so that the call opens with the right words

    def conversation_of(self, room: Room) -> str:
        partner = room.conversing.partner.current
        return partner.id if partner else "" if self._is_open else self._first

    def fetch(self, wish: Recall | TurnedTo) -> None:
        self._wishes.append(wish)
        self._unread.put_nowait({"type": "wish"})

    async def run(self) -> None:
        """A call for one conversation waits out a short outage, or its first words would go to nobody."""
        patient_until = time.monotonic() + (OPEN_WITHIN_S if self._first else 0)
        try:
            while True:
                try:
                    async with news.listening(self._call.account_id) as self._unread:
                        await self._follow()
                except Exception:
                    log.exception("Cannot read the conversations of a call", extra={"call": self._call.pk})
                if self._is_open or time.monotonic() >= patient_until:
                    with self._change() as room:
                        room.delta.once("conversations_unreadable", even_if_strict=True)
                    self.has_tried.set()
                await asyncio.sleep(RETRY_S)
        finally:
            self.has_tried.set()

    async def _follow(self) -> None:
        items: list[news.Item] = [{"type": "missed"}]
        while True:
            wishes, self._wishes = self._wishes, []
            changed = {item["conversation"]["id"] for item in items if item["type"] == "conversation"}
            changed |= {wish.conversation for wish in wishes}
            await self._update(changed, whole=any(item["type"] == "missed" for item in items))
            for wish in wishes:
                await self._fulfil(wish)
            items = await self._next_items()

    async def _next_items(self) -> list[news.Item]:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(READ_ALL_EVERY_S):
                while (first := await self._unread.get())["type"] not in OF_INTEREST:
                    pass
                return [first, *(self._unread.get_nowait() for _ in range(self._unread.qsize()))]
        return [{"type": "missed"}]

    async def _update(self, changed: set[str], *, whole: bool) -> None:
        with self._change() as room:
            partner, awaited = room.conversing.partner.current, list(room.conversing.words.awaited)
            changed |= set(room.conversing.directory.listed if whole else ())
        partner_id = partner.id if partner else None
        seen = await in_database(outlook.read, self._call, changed, partner_id, awaited, whole=whole)
        with self._change() as room:
            if room.ended:
                return
            if self._is_open:
                room.conversing.update(seen)
            else:
                room.conversing.open(seen, self._first, rung=self._call.rung)
        self._is_open = True
        self.has_tried.set()
        for listed in seen.changed[:MOST_NAMES_LEARNED]:
            self._terms.learn([listed.label])
            self._terms.learn_from(listed.reply.text[:READ_CHARS] if listed.reply else "")

    async def _fulfil(self, wish: Recall | TurnedTo) -> None:
        if isinstance(wish, Recall):
            messages, older = await in_database(outlook.recall, self._call, wish)
            with self._change() as room:
                room.conversing.directory.recalled(wish, messages, older=older)
        else:
            messages = await in_database(outlook.context, self._call, wish.conversation)
            self._terms.learn_from(" ".join(message.text[:READ_CHARS] for message in reversed(messages)))
            with self._change() as room:
                room.conversing.partner.show_context(wish.conversation, messages)
