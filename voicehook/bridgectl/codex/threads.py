"""Joins the app-server that Codex's terminals start and share, whenever there is one."""

import asyncio
import contextlib
from pathlib import Path

import aiohttp

from voicehook.background import first_of, logging_failure, spawn
from voicehook.bridgectl.codex.rpc import Declined, Rpc
from voicehook.bridgectl.codex.thread import Thread, target_of
from voicehook.bridgectl.private_socket import peer_pid
from voicehook.bridgectl.protocol import Json
from voicehook.bridgectl.sessions import Outbox

SOCKET = "app-server-control/app-server-control.sock"
LOOK_EVERY_S = 1
LONGEST_FRAME = 64 * 2**20
STREAMS = ["item/agentMessage/delta", "item/commandExecution/outputDelta", "item/reasoning/summaryTextDelta"]


class Threads:
    def __init__(self, outbox: Outbox, folder: Path) -> None:
        self._outbox, self._socket = outbox, folder / SOCKET
        self._joined: Connection | None = None

    def check(self) -> tuple[str, str]:
        if self._joined and self._joined.is_greeted:
            return "pass", "Joined to Codex's app-server."
        if self._socket.exists():
            return "fail", f"Cannot join Codex's app-server at {self._socket}."
        return "manual", "Codex's app-server is not running. `codex` starts it."

    async def watch(self) -> None:
        while True:
            if self._socket.exists():
                with logging_failure(), contextlib.suppress(aiohttp.ClientConnectionError):
                    await self._join()
            await asyncio.sleep(LOOK_EVERY_S)

    async def _join(self) -> None:
        async with (
            aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(self._socket.resolve()))) as http,
            http.ws_connect("http://localhost/", max_msg_size=LONGEST_FRAME) as socket,
        ):
            self._joined = Connection(self._outbox, Rpc(socket), peer_pid(socket.get_extra_info("socket")))
            try:
                await self._joined.run()
            finally:
                self._joined = None


class Connection:
    def __init__(self, outbox: Outbox, rpc: Rpc, server_pid: int) -> None:
        self._outbox, self._rpc, self._server_pid = outbox, rpc, server_pid
        self._seen: set[str] = set()
        self.is_greeted = False

    async def run(self) -> None:
        try:
            await first_of(self._rpc.listen(self._on_message), self._greet())
        finally:
            for thread in list(self._outbox.sessions.values()):
                if isinstance(thread, Thread):
                    thread.leave()

    async def _greet(self) -> None:
        client = {"name": "voicehook", "title": "Voicehook", "version": "1"}
        capabilities = {"experimentalApi": True, "optOutNotificationMethods": STREAMS}
        await self._rpc.call("initialize", clientInfo=client, capabilities=capabilities)
        await self._rpc.send(method="initialized")
        self.is_greeted, cursor = True, None
        while True:
            page = await self._rpc.call("thread/loaded/list", cursor=cursor)
            for thread_id in page["data"]:
                self._discover(thread_id)
            if not (cursor := page.get("nextCursor")):
                await asyncio.Future()

    def _on_message(self, message: Json) -> None:
        method, params = message["method"], message.get("params") or {}
        if not (thread_id := params["thread"]["id"] if method == "thread/started" else params.get("threadId")):
            return
        thread = self._outbox.sessions.get(target_of(thread_id))
        status = params["status"] if method == "thread/status/changed" else None
        if method == "thread/closed" or (status and status["type"] == "notLoaded"):
            self._seen.discard(thread_id)
            if isinstance(thread, Thread):
                thread.leave()
        elif method == "thread/started":
            self._add(params["thread"])
        elif not isinstance(thread, Thread):
            self._discover(thread_id)
        elif status:
            thread.on_status(status)
        else:
            thread.on_message(method, params, message.get("id"))

    def _discover(self, thread_id: str) -> None:
        async def read() -> None:
            try:
                self._add((await self._rpc.call("thread/read", threadId=thread_id))["thread"])
            except Declined:
                self._seen.discard(thread_id)

        if thread_id not in self._seen:
            self._seen.add(thread_id)
            spawn(read())

    def _add(self, thread: Json) -> None:
        """An ephemeral thread is Codex's own errand, such as finding a title."""
        if thread["status"]["type"] == "notLoaded":
            self._seen.discard(thread["id"])
        elif not thread["ephemeral"] and target_of(thread["id"]) not in self._outbox.sessions:
            Thread(self._outbox, self._rpc, thread, self._server_pid)
