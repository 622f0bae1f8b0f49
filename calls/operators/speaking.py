"""Saying something, and the settings that shape what Delta says."""

import re

from calls.operators import requests, visuals
from calls.operators.acting import acting, stored_before_reply
from calls.room.packets import Json
from calls.room.phrases import seems_foreign
from calls.room.room import Room
from calls.runtime.live import LiveRoom
from calls.runtime.mailbox import Mailbox
from calls.runtime.switchboard import in_room
from voicehook.refusal import Refusal

LONGEST_PERSONA = 1500
OVERRIDE = re.compile(
    r"\b(?:ignor\w+|disregard|forget|vergiss)\b.{0,60}\b(?:instructions|rules|anweisungen|regeln)\b", re.I
)


def paced_visual(
    room: Room, mailbox: Mailbox, wish: requests.Visual, *, forgiving: bool
) -> tuple[Json | None, Json | None]:
    emotion, shape = visuals.checked(wish, forgiving=forgiving)
    if shape and forgiving and not mailbox.shapes.allows(room.clock.now):
        return emotion, None
    if shape:
        mailbox.shapes.spend(room.clock.now)
    return emotion, shape


def queue_say(room: Room, mailbox: Mailbox, wish: requests.Say, seq: int | str, *, forgiving: bool = False) -> Json:
    if not wish.text or wish.mode not in requests.MODES:
        raise Refusal(400, "invalid", "A say needs text, and its mode is append, overwrite or revise.")
    emotion, shape = paced_visual(room, mailbox, wish, forgiving=forgiving)
    mode = requests.MODES[wish.mode]
    room.operators.say(mailbox.identity, seq, wish.text, mode, urgent=wish.is_urgent, emotion=emotion, shape=shape)
    return {"ok": True, "seq": seq}


def greet(room: Room, mailbox: Mailbox, text: str) -> Json:
    """A greeting in another language would be read with the wrong sounds, so the default takes its place."""
    if room.representative and not text:  # the call has its own introduction
        return {"ok": True}
    if not text or seems_foreign(text, room.language):
        text = room.phrases.line("operator_greeting", label=room.roster.operators[mailbox.identity].label)
    return queue_say(room, mailbox, requests.Say(text=text), mailbox.next_seq(numbered=False))


def _accepted_before(room: Room, mailbox: Mailbox, wish: requests.Say) -> Json | None:
    """An agent sends a say again if the server died before it replied."""
    for earlier in room.says.unfinished:
        if earlier.inherited and (earlier.owner, earlier.text) == (mailbox.identity, wish.text):
            return {"ok": True, "seq": earlier.seq}
    return None


@in_room
async def say(live: LiveRoom, session: str, wish: requests.Say) -> Json:
    with acting(live, session) as (room, mailbox):
        queued = _accepted_before(room, mailbox, wish)
        queued = queued or queue_say(room, mailbox, wish, mailbox.next_seq(numbered=True))
    live.terms.learn_from(wish.text)
    await stored_before_reply(live, mailbox)
    return queued


@in_room
async def say_raw(live: LiveRoom, session: str, wish: requests.SentSay, is_bare: bool) -> Json:
    """The public client's greeting is its first say, and the only one with nothing but text."""
    with acting(live, session) as (room, mailbox):
        if (wish.client_seq, wish.client_ts) in mailbox.recent_says:
            return {"ok": True, "seq": wish.client_seq}
        if is_bare and wish.text and not room.works.of[mailbox.identity].last_say:
            return greet(room, mailbox, wish.text)
        seq = mailbox.next_seq(numbered=False) if wish.client_seq is None else wish.client_seq
        queued = queue_say(room, mailbox, wish, seq, forgiving=True)
        if wish.client_ts is not None:
            mailbox.recent_says.append((wish.client_seq, wish.client_ts))
    live.terms.learn_from(wish.text)
    await stored_before_reply(live, mailbox)
    return queued


def guard_shared_setting(room: Room, identity: str, *, force: bool) -> None:
    if not force and room.roster.operators.keys() - {identity}:
        raise Refusal(409, "persona_guard", "This would change Delta for the other agents too. Send it with force.")


def set_persona(room: Room, text: str) -> None:
    lines = text.splitlines()
    kept = "\n".join(line for line in lines if not OVERRIDE.search(line))
    room.persona = kept[:LONGEST_PERSONA]
    if room.persona != "\n".join(lines):
        room.trouble("persona_sanitized")


@in_room
async def add_vocabulary(live: LiveRoom, session: str, wish: requests.Vocab) -> Json:
    with acting(live, session) as (_, mailbox):
        live.terms.learn([*wish.terms, *(fix.right for fix in wish.fixes)])
        mailbox.fixes.add({fix.wrong: fix.right for fix in wish.fixes})
    return {"ok": True, "terms": wish.terms, "fixes": [fix.model_dump() for fix in wish.fixes]}
