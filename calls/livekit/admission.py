"""Who gets a token: an agent with the invite, and a person with a ticket."""

import secrets

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils.text import slugify

from calls.actions import use_ticket
from calls.livekit import service, tokens
from calls.livekit.person import person_of
from calls.models import Call, LiveKitRoom
from calls.operators import presence, requests
from calls.operators.sessions import Session
from calls.room.packets import Json
from calls.room.people import MOST_GUESTS
from calls.room.roster import Operator
from calls.runtime.switchboard import identity_of
from calls.transports.arrival import prepare_for
from voicehook.database import in_database
from voicehook.refusal import Refusal


def _room_name(call: Call) -> str:
    return f"{call.slug}.{secrets.token_hex(4)}"


async def _hand_over(room: LiveKitRoom, token: str) -> Json:
    await service.attend(room)
    where = {"url": settings.LIVEKIT_URL, "room": room.call.slug, "identity": room.identity}
    return {"transport": "webrtc", "token": token, **where, "expires_in": tokens.LIFETIME.seconds}


async def admit_agent(request: HttpRequest, call: Call, wish: requests.Join) -> Json:
    """It joins now, with the bridge's checks and limits, and the token is its session key."""
    name, label = _room_name(call), presence.label_of(wish)
    wish.identity = wish.identity or f"{slugify(label) or 'agent'}-webrtc-{secrets.token_hex(2)}"
    attributes = Operator(wish.identity, label, wish.model or "", user=wish.username or "").as_peer()["attributes"]
    token = tokens.for_agent(name, wish.identity, label, attributes | {"vh.call": call.pk.hex})
    await presence.join(request, wish, key=token)
    fields = {"name": name, "identity": wish.identity, "session_digest": Session.of(token).digest}
    return await _hand_over(await in_database(call.livekit_rooms.create, **fields), token)


async def admit_person(call_id: str, key: str) -> Json:
    await prepare_for(call_id, key)
    room = await in_database(_room_for_ticket, call_id, key)
    return await _hand_over(room, tokens.for_person(room.name, room.identity, person_of(room).name))


def _room_for_ticket(call_id: str, key: str) -> LiveKitRoom:
    ticket = use_ticket(call_id, key)
    call, identity = ticket.call, identity_of(ticket)
    with transaction.atomic():
        Call.objects.select_for_update().get(pk=call.pk)
        call.livekit_rooms.filter(identity=identity).delete()  # the owner's earlier token
        if ticket.guest_name and call.livekit_rooms.exclude(guest_name="").count() >= MOST_GUESTS:
            raise Refusal(429, "room_full", f"{MOST_GUESTS} guests are in this call already, or on their way in.")
        return call.livekit_rooms.create(name=_room_name(call), identity=identity, guest_name=ticket.guest_name)
