"""The gateways of this process. Each runs where its call's room does, and follows the call to another server."""

import asyncio
import contextlib
import functools
from datetime import timedelta
from importlib import import_module
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils import timezone

from calls.models import Call, LiveKitRoom
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room, switchboard
from voicehook.background import first_of, forever, spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal

if TYPE_CHECKING:
    from calls.livekit.gateway import Gateway

TEND_EVERY_S = 2
SWEEP_EVERY_S = 30
READY_WITHIN_S = 6  # the public client waits 10 s for its token
LAST_WORDS = timedelta(seconds=5)  # for which an ended call's room is left to its own gateway

gateways: dict[str, "Gateway"] = {}
_running: dict[str, asyncio.Task[None]] = {}


def start() -> None:
    if settings.LIVEKIT_URL:
        _tending()


async def load() -> None:
    """Off the event loop, which carries calls meanwhile."""
    await asyncio.to_thread(import_module, "calls.livekit.gateway")


async def attend(room: LiveKitRoom) -> None:
    """Returns when the gateway is in the room, or has failed once. A call that has not started has no server yet."""
    if room.call.state == Call.State.RESERVED:
        await _attend_here(room.name)
    else:
        await _attend_there(room.call_id, room.name)


async def attend_if_possible(room: LiveKitRoom) -> None:
    with contextlib.suppress(Refusal):
        await attend(room)


@in_room
async def _attend_there(live: LiveRoom, name: str) -> None:
    await _attend_here(name)


async def _attend_here(name: str) -> None:
    start()
    await load()
    for room in await in_database(_rooms, pk=name):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(_gateway_for(room).has_tried.wait(), READY_WITHIN_S)


def _rooms(**having: str) -> list[LiveKitRoom]:
    return list(LiveKitRoom.objects.filter(**having).select_related("call__account"))


def _gateway_for(room: LiveKitRoom) -> "Gateway":
    from calls.livekit.gateway import Gateway

    if room.name not in gateways:
        gateways[room.name] = Gateway(room)
        _running[room.name] = spawn(gateways[room.name].run())
        _running[room.name].add_done_callback(lambda _: _forget(room.name))
    return gateways[room.name]


def _forget(name: str) -> None:
    del gateways[name], _running[name]


@functools.cache
def _tending() -> asyncio.Task[None]:
    async def both() -> None:
        await first_of(forever(_tend), forever(_sweep))

    return spawn(both())


async def _tend() -> None:
    await asyncio.sleep(TEND_EVERY_S)
    attended = dict(gateways)
    rooms = {room.name: room for room in await in_database(_rooms)}
    for name, gateway in attended.items():
        if name not in rooms or rooms[name].call.ended_at:
            gateway.dismiss()
        elif name in _running and rooms[name].call.server not in ("", switchboard.channel):
            _running[name].cancel()
    for room in (rooms[name] for name in rooms.keys() - attended.keys() if not switchboard.closing):
        await load()
        from calls.livekit.gateway import discard

        if room.call.ended_at and room.call.ended_at < timezone.now() - LAST_WORDS:
            await discard(room.name)
        elif not room.call.ended_at and room.call_id in switchboard.rooms:
            _gateway_for(room)


async def _sweep() -> None:
    await asyncio.sleep(SWEEP_EVERY_S)
    await load()
    from calls.livekit import server

    with contextlib.suppress(server.Unreachable):  # each gateway reports that
        await delete_strays(await server.room_names())


async def delete_strays(names: list[str]) -> None:
    """Rooms of our calls that have no row: a deletion was missed, or a leftover token has made one anew."""
    from calls.livekit import server

    for name in await in_database(_strays, names):
        if name not in gateways:
            await server.delete_room(name)


def _strays(names: list[str]) -> list[str]:
    slugs = {name: name.partition(".")[0] for name in names}
    ours = set(Call.objects.filter(slug__in=slugs.values()).values_list("slug", flat=True))
    in_use = LiveKitRoom.objects.in_bulk(names)
    return [name for name in names if slugs[name] in ours and name not in in_use]
