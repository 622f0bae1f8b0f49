"""Showing work: the status board and the activity feed."""

from calls.operators import requests
from calls.operators.acting import acting
from calls.room.packets import Board, Json
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room


@in_room
async def status(live: LiveRoom, session: str, wish: requests.Status) -> Json:
    faq = tuple(pair.model_dump() for pair in wish.faq)
    board = Board(wish.doing, tuple(wish.open), tuple(wish.done), faq, wish.sub, wish.project, wish.emoji)
    with acting(live, session) as (room, mailbox):
        shown = room.works.set_board(mailbox.identity, board)
    live.terms.learn_from(" ".join([*shown.done, *shown.open, shown.doing]))
    return {"ok": True}


@in_room
async def note(live: LiveRoom, session: str, wish: requests.Note) -> Json:
    with acting(live, session, sends=False) as (room, mailbox):
        mailbox.notes.spend(room.clock.now)
        return {"ok": True, "type": "activity", "line": room.works.add_line(mailbox.identity, wish.text)}


@in_room
async def replace_feed(live: LiveRoom, session: str, wish: requests.Feed) -> Json:
    with acting(live, session) as (room, mailbox):
        room.works.set_lines(mailbox.identity, wish.lines, wish.project)
    return {"ok": True}
