"""Talking to the LiveKit server itself: its rooms, and its webhooks."""

import contextlib
from collections.abc import AsyncIterator

import aiohttp
from django.conf import settings
from livekit import api
from livekit.api.room_service import RoomService

from voicehook.refusal import Refusal

ANSWER_WITHIN = aiohttp.ClientTimeout(total=4)
EMPTY_ROOM_S = 180  # LiveKit then deletes a room that a crash left behind


class Unreachable(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__(502, "livekit_unreachable", detail)


@contextlib.asynccontextmanager
async def _rooms() -> AsyncIterator[RoomService]:
    keys = settings.LIVEKIT_API_KEY, settings.LIVEKIT_API_SECRET
    try:
        async with api.LiveKitAPI(settings.LIVEKIT_URL, *keys, timeout=ANSWER_WITHIN, failover=False) as client:
            yield client.room
    except api.TwirpError as error:
        if error.status in (401, 403):
            raise Unreachable("LiveKit refuses the keys. Check LIVEKIT_API_KEY and LIVEKIT_API_SECRET.") from None
        raise Unreachable(f"LIVEKIT_URL answers with HTTP {error.status}. Check that it is LiveKit's.") from None
    except (aiohttp.ClientError, TimeoutError):
        raise Unreachable("LiveKit does not answer. Check LIVEKIT_URL, and that LiveKit is running.") from None


async def create_room(name: str) -> None:
    async with _rooms() as rooms:
        request = api.CreateRoomRequest(name=name, empty_timeout=EMPTY_ROOM_S, departure_timeout=EMPTY_ROOM_S)
        await rooms.create_room(request)


async def room_names() -> list[str]:
    async with _rooms() as rooms:
        return [room.name for room in (await rooms.list_rooms(api.ListRoomsRequest())).rooms]


async def delete_room(name: str) -> None:
    """If this fails, the next sweep finds the room."""
    with contextlib.suppress(Unreachable):
        async with _rooms() as rooms:
            await rooms.delete_room(api.DeleteRoomRequest(room=name))


def verified_event(body: bytes, signature: str) -> api.WebhookEvent:
    receiver = api.WebhookReceiver(api.TokenVerifier(settings.LIVEKIT_API_KEY, settings.LIVEKIT_API_SECRET))
    try:
        return receiver.receive(body.decode(), signature)
    except Exception:  # the library raises nothing narrower
        raise Refusal(401, "bad_signature", "This is not signed with LIVEKIT_API_SECRET.") from None
