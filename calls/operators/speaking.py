"""Saying something."""

from calls.operators import requests
from calls.operators.desk import acting
from calls.room.packets import Json
from calls.room.room import Room
from calls.runtime.live import LiveRoom
from calls.runtime.mailbox import Mailbox
from calls.runtime.switchboard import in_room
from voicehook.refusal import Refusal


def queue_say(room: Room, mailbox: Mailbox, wish: requests.Say, *, numbered: bool = False) -> int | str:
    if not wish.text or wish.queue_mode is None:
        raise Refusal(400, "invalid", "A say needs text, and its mode is append, overwrite or revise.")
    if (wish.client_seq, wish.client_ts) in mailbox.recent_says:
        return wish.client_seq or 0
    seq: int | str = wish.client_seq if wish.client_seq is not None else mailbox.next_seq(numbered=numbered)
    room.say(mailbox.identity, seq, wish.text, wish.queue_mode, urgent=wish.is_urgent)
    if wish.client_ts is not None:
        mailbox.recent_says.append((wish.client_seq, wish.client_ts))
    return seq


@in_room
async def say(live: LiveRoom, session: str, wish: requests.Say, numbered: bool = True) -> Json:
    with acting(live, session) as (room, mailbox):
        seq = queue_say(room, mailbox, wish, numbered=numbered)
    live.terms.learn_from(wish.text)
    return {"ok": True, "seq": seq}
