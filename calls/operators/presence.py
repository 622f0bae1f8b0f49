"""Making a call, joining it and leaving it."""

import contextlib
import re

from django.http import HttpRequest
from django.utils.text import slugify

from accounts.models import Token, VoiceSettings
from calls.actions import INVITED_LIFETIME, invite_to_call
from calls.endings import CallOver
from calls.invites import invite_url, invited_call, room_url
from calls.models import Call, OperatorSession
from calls.operators import requests
from calls.operators.acting import acting, is_present, mailbox_of
from calls.operators.briefing import briefing
from calls.operators.sessions import Session, new_session_key
from calls.operators.speaking import greet, guard_shared_setting, queue_say, set_persona
from calls.revoking import tie_to_token
from calls.room.packets import Json
from calls.room.roster import DELTA, Operator
from calls.runtime.live import LiveRoom
from calls.runtime.mailbox import Mailbox
from calls.runtime.switchboard import in_room
from calls.telephone import third_party
from voicehook.addresses import site_url
from voicehook.database import in_database
from voicehook.refusal import Refusal

IDENTITY = re.compile(r"[A-Za-z0-9._-]{1,128}")
# Forgives what clings to a pasted link, such as brackets or a full stop.
INVITE_LINK = re.compile(r"/r/(?P<slug>[\w-]+)(?:.*?[?&]invite=(?P<code>[\w-]+))?")
VENDORS = {
    "deepseek": "DeepSeek",
    "gpt": "GPT",
    "gemini": "Gemini",
    "llama": "Llama",
    "mistral": "Mistral",
    "qwen": "Qwen",
}


def create_call(request: HttpRequest, token: Token, language: str | None, *, solo: bool) -> Json:
    """The person's link needs their sign-in: an agent that holds it still cannot join as them."""
    call = invite_to_call(token.account, language or VoiceSettings.of(token.account).language, solo=solo)
    tie_to_token(call, token)
    site = site_url(request)
    return {
        "room": call.slug,
        "call_id": str(call.pk),
        "human_url": room_url(site, call),
        "share_text": f"Open this link to talk with me: {room_url(site, call)}",
        "operator_invite_url": invite_url(site, call),
        "expires_in": int(INVITED_LIFETIME.total_seconds()),
    }


async def call_of(request: HttpRequest, slug: str, code: str) -> Call:
    if not slug:
        raise Refusal(400, "no_room", "Name the room. An invite looks like https://<host>/r/<room>?invite=<code>.")
    return await in_database(invited_call, request, slug, code)


async def join(request: HttpRequest, wish: requests.Join, *, wakes_for_company: bool = False, key: str = "") -> Json:
    if wish.identity and (wish.identity == DELTA or not IDENTITY.fullmatch(wish.identity)):
        raise Refusal(400, "bad_identity", f'An identity is 1 to 128 of A-Z a-z 0-9 . _ - and is not "{DELTA}".')
    link = INVITE_LINK.search(wish.invite_url)
    slug, code = (link["slug"], link["code"] or "") if link else ("", "")
    call = await call_of(request, wish.room or slug, wish.invite or code)
    if call.brief:
        await in_database(third_party.agent_has_come, call)
    key, site = key or new_session_key(call.pk), site_url(request)
    session, told = Session.of(key), briefing(call.language, site, room_url(site, call), call.brief, quiet=wish.quiet)
    joined = await _enter(*session, wish, told.get("notice"), wakes_for_company)
    await in_database(OperatorSession.objects.create, call=call, digest=session.digest, identity=joined["identity"])
    return {"session": key, **joined, **told}


def label_of(wish: requests.Join) -> str:
    label, model = " ".join((wish.label or (wish.model or "Agent")[:22]).split()), (wish.model or "").lower()
    if "claude" in label.lower() and "claude" not in model:  # some models believe that they are Claude
        return next((vendor for mark, vendor in VENDORS.items() if mark in model), label)
    return label


@in_room
async def _enter(live: LiveRoom, session: str, wish: requests.Join, notice: Json | None, wakes: bool) -> Json:
    label, idle_timeout_s = label_of(wish), wish.idle_timeout * 60
    identity = wish.identity or f"{slugify(label) or 'agent'}-bridge-{session[:4]}"
    seat = live.cloud.seat_of(wish.voice or "")
    operator = Operator(identity, label, wish.model or "", idle_timeout_s, seat, wish.username or "")
    mailbox = Mailbox(identity, wakes_for_company=wakes)
    mailbox.once = {"notice": notice} if notice else {}
    live.tenure.require_here()
    with live.change() as room:
        if room.ended:
            raise CallOver(room.ended)
        if wish.persona:
            guard_shared_setting(room, identity, force=wish.force_persona)
        room.operators.joined(operator)
        live.mailboxes.add(session, mailbox)
        if wish.persona:
            set_persona(room, wish.persona)
        if wish.greet:
            greet(room, mailbox, "" if wish.greet is True else wish.greet)
    live.speaker.voice(room.language, operator.seat or 0)
    live.terms.learn([label])
    await live.recorder.caught_up()
    away = {"human_away": True, "message": "The person is out for a moment. Keep calling next; do not make a new call."}
    return {
        "room": live.call.slug,
        "identity": identity,
        "expires_in": None,
        "idle_timeout_s": idle_timeout_s,
        "peers": room.roster.peers(identity),
        "notes": [],
        "humans_present": len(room.roster.people),
        **({} if room.roster.people else away),
    }


@in_room
async def info(live: LiveRoom, session: str) -> Json:
    mailbox = mailbox_of(live, session)
    with live.change() as room:
        operator = room.roster.operators[mailbox.identity] if is_present(mailbox, room) else None
    return {
        "ok": True,
        "type": "status",
        "room": live.call.slug,
        "identity": mailbox.identity,
        "connected": operator is not None,
        "ended_reason": mailbox.ended,
        "pending": mailbox.inbox.pending,
        "idle_s": operator and max(0, round(room.clock.now - operator.active_until)),
        "idle_timeout_s": operator and operator.idle_timeout_s,
        "sse_clients": mailbox.stream.readers,
        "peers": room.roster.peers(mailbox.identity),
        "persona": room.persona,
    }


async def leave(session: Session, wish: requests.Leave) -> Json:
    try:
        return await _leave(*session, wish.say)
    except CallOver as over:
        return await session.ending(over)


@in_room
async def _leave(live: LiveRoom, session: str, goodbye: str | None) -> Json:
    with acting(live, session, sends=False) as (room, mailbox):
        if goodbye:
            with contextlib.suppress(Refusal):  # a full queue must not keep it in the call
                queue_say(room, mailbox, requests.Say(text=goodbye), mailbox.next_seq(numbered=False))
        room.operators.left(mailbox.identity, "left")
    await live.recorder.caught_up()
    return {"ok": True, "type": "leaving"}
