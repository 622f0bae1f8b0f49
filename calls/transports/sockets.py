"""Lets an audio socket in, to a call or a dictation.

It is a plain ASGI application, because a Channels consumer visits the database thread for every frame.
"""

from typing import Any
from urllib.parse import parse_qs

from django.conf import settings

from calls.dictation import slots
from calls.transports.arrival import take_call, take_call_on_any_server
from calls.transports.dictation import take_dictation
from calls.transports.frames import Frames, Receive, Transmit
from voicehook.addresses import is_own_origin
from voicehook.database import in_database
from voicehook.refusal import Refusal


async def no_such_socket(scope: Any, receive: Receive, transmit: Transmit) -> None:
    await receive()
    await transmit({"type": "websocket.close"})


async def voice_socket(scope: Any, receive: Receive, transmit: Transmit) -> None:
    headers, voice_id = dict(scope["headers"]), scope["url_route"]["kwargs"]["id"]
    ticket = parse_qs(scope["query_string"].decode("latin-1")).get("ticket", [""])[0]
    is_dictation, is_own = ticket.startswith(slots.TICKET_PREFIX), is_own_origin(headers)
    if not (is_own or is_dictation):  # whose ticket may be for another site
        return await no_such_socket(scope, receive, transmit)
    await receive()
    # Accepted before the ticket is checked, because a browser is never told why a handshake failed.
    await transmit({"type": "websocket.accept"})
    frames = Frames(receive, transmit)
    try:
        if is_dictation:
            origin = headers[b"origin"].decode("latin-1") if b"origin" in headers else None
            slot = await in_database(slots.redeem, voice_id, ticket, origin, is_own_origin=is_own)
            await take_dictation(frames, slot)
        else:
            await (take_call_on_any_server if settings.REDIS_URL else take_call)(frames, voice_id, ticket)
    except Refusal as refusal:
        await frames.end(refusal.reason, refusal.detail, 1008)
    return None
