"""Joining a call and leaving it."""

import contextlib
import re
import secrets

from django.utils.text import slugify

from calls.endings import CallOver
from calls.invites import invited_call
from calls.models import Call, OperatorSession
from calls.operators import requests
from calls.operators.desk import acting
from calls.operators.sessions import Session, new_session_key
from calls.operators.speaking import queue_say
from calls.room.packets import Json
from calls.room.roster import DELTA, Operator
from calls.runtime.database import in_database
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room
from voicehook.refusal import Refusal

MOST_OPERATORS = 4
IDENTITY = re.compile(r"[A-Za-z0-9._-]{1,128}")
# Forgives what clings to a pasted link, such as brackets or a full stop.
INVITE_LINK = re.compile(r"/r/(?P<slug>[\w-]+)(?:.*?[?&]invite=(?P<code>[\w-]+))?")


async def call_of(slug: str, code: str) -> Call:
    if not slug:
        raise Refusal(400, "no_room", "Name the room. An invite looks like https://<host>/r/<room>?invite=<code>.")
    return await in_database(invited_call, slug, code)


async def join(wish: requests.Join) -> Json:
    if wish.identity and (wish.identity == DELTA or not IDENTITY.fullmatch(wish.identity)):
        raise Refusal(400, "bad_identity", f'An identity is 1 to 128 of A-Z a-z 0-9 . _ - and is not "{DELTA}".')
    link = INVITE_LINK.search(wish.invite_url)
    call = await call_of(wish.room or (link["slug"] if link else ""), wish.invite or (link and link["code"]) or "")
    key = new_session_key(call.pk)
    session = Session.of(key)
    joined = await _enter(call.pk, session.digest, wish)
    await in_database(OperatorSession.objects.create, call=call, digest=session.digest, identity=joined["identity"])
    return {"session": key, **joined}


@in_room
async def _enter(live: LiveRoom, session: str, wish: requests.Join) -> Json:
    label = wish.label or (wish.model or "Agent")[:22]
    identity = wish.identity or f"{slugify(label) or 'agent'}-bridge-{secrets.token_hex(2)}"
    with live.change() as room:
        if room.ended:
            raise CallOver(room.ended)
        if len(room.roster.operators.keys() - {identity}) >= MOST_OPERATORS:
            raise Refusal(429, "room_full", f"{MOST_OPERATORS} agents are in this call already. One must leave first.")
        mailbox = live.open_mailbox(session, identity)
        room.operator_joined(Operator(identity, label, wish.model or "", wish.idle_timeout * 60))
        if wish.greet:
            default = room.phrases.line("operator_greeting", label=label)
            queue_say(room, mailbox, requests.Say(text=default if wish.greet is True else wish.greet))
    live.terms.learn([label])
    return {
        "room": live.call.slug,
        "identity": identity,
        "expires_in": None,
        "idle_timeout_s": wish.idle_timeout * 60,
        "peers": room.roster.peers(identity),
        "notes": [],
        "lang": room.language,
        "humans_present": len(room.roster.people),
    }


@in_room
async def leave(live: LiveRoom, session: str, goodbye: str | None) -> Json:
    with acting(live, session) as (room, mailbox):
        if goodbye:
            with contextlib.suppress(Refusal):  # a full queue must not keep it in the call
                queue_say(room, mailbox, requests.Say(text=goodbye))
        room.operator_left(mailbox.identity, "left")
    return {"ok": True, "type": "leaving"}
