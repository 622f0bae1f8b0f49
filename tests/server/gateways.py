import asyncio
import contextlib

from django.test import override_settings

from calls.livekit import service
from calls.runtime.switchboard import switchboard
from tests.clients import until
from tests.server.conftest import on_server


@contextlib.asynccontextmanager
async def using_livekit(**settings):
    """Its gateways end while they still have their settings, and nothing goes on polling under later tests."""

    async def stop():
        await asyncio.gather(*(live.end("hangup") for live in switchboard.rooms.values()))
        service._tending().cancel()
        service._tending.cache_clear()
        for gateway in service.gateways.values():
            gateway.dismiss()
        await until(lambda: not service.gateways)

    with override_settings(**settings):
        yield
        await asyncio.to_thread(on_server, stop())
