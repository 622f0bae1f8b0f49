"""Codex's JSON-RPC, which has no `jsonrpc` member and travels in WebSocket frames."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

import aiohttp

from voicehook.background import logging_failure
from voicehook.bridgectl.protocol import Json

OVERLOADED = -32001
ANSWERS_WITHIN_S = 20


class Declined(Exception):
    """Codex answered with an error, so it did not do what was asked."""


class Rpc:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._numbers = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[Json]] = {}

    async def call(self, method: str, **params: object) -> Any:
        for pause_s in (0.1, 0.5, 2, 0):
            reply = await self._exchange(method, params)
            if "error" not in reply:
                return reply["result"]
            if reply["error"]["code"] != OVERLOADED:
                break
            await asyncio.sleep(pause_s)
        raise Declined(reply["error"]["message"])

    async def send(self, **message: object) -> None:
        await self._socket.send_json(message)

    async def listen(self, on_message: Callable[[Json], None]) -> None:
        """Until the connection ends. `on_message` gets notifications, and Codex's own requests."""
        async for frame in self._socket:
            with logging_failure():
                if "method" in (message := frame.json()):
                    on_message(message)
                elif awaited := self._awaited.pop(message["id"], None):
                    awaited.set_result(message)
                    await asyncio.sleep(0)  # its caller sees it before any later news

    async def _exchange(self, method: str, params: Json) -> Json:
        number = next(self._numbers)
        reply = self._awaited[number] = asyncio.Future[Json]()
        try:
            await self.send(id=number, method=method, params=params)
            async with asyncio.timeout(ANSWERS_WITHIN_S):
                return await reply
        finally:
            self._awaited.pop(number, None)
