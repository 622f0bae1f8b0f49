"""The control socket. The server answers each request; this side adds what only the machine knows."""

import asyncio
import contextlib
from collections.abc import Callable, Collection

import psutil

from voicehook.bridgectl import protocol
from voicehook.bridgectl.private_socket import peer_pid
from voicehook.bridgectl.protocol import Json
from voicehook.bridgectl.sessions import Outbox
from voicehook.bridgectl.uplink import Server, explained
from voicehook.refusal import Refusal

SPEAKS_AS_THE_PERSON = ("approve", "relay", "bind_telegram")
AGENT_MARKS = {"CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "VOICEHOOK_AGENT"}  # set for the commands they run


class ControlSocket:
    def __init__(self, server: Server, token: str, outbox: Outbox, own_seams: Callable[[], list[Json]]) -> None:
        self._server, self._token, self._outbox, self._own_seams = server, token, outbox, own_seams

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        caller = peer_pid(writer.get_extra_info("socket"))
        while True:
            try:
                line = await reader.readline()
                if len(line) > protocol.LONGEST_LINE:
                    raise ValueError
            except ValueError:  # where this line ends and the next begins is lost
                writer.write(protocol.encode(protocol.failure(None, protocol.overlong())))
                return await _hear_out(reader, writer)
            if not line:
                return None
            writer.write(protocol.encode(await self._answer(line, caller)))
            await writer.drain()

    async def _answer(self, line: bytes, caller: int) -> Json:
        action = None
        try:
            action = protocol.read_request(line).action
            if action in SPEAKS_AS_THE_PERSON:
                agents = {session.pid for session in self._outbox.sessions.values()}
                if _is_an_agents(caller, agents, AGENT_MARKS if action == "approve" else ()):
                    raise Refusal(403, "refused", f"An agent cannot {action}. Do it in a terminal of your own.")
            reply: Json = await self._server.ask("POST", "/control", self._token, line, timeout_s=60)
        except Refusal as refusal:
            return protocol.failure(action, Refusal(refusal.status, refusal.reason, explained(refusal)))
        if action == "verify" and reply["ok"]:
            reply["data"]["seams"] += self._own_seams()
        return reply


def _is_an_agents(pid: int, agents: Collection[int | None], marks: Collection[str]) -> bool:
    """A caller that cannot be looked at counts as one."""
    try:
        process = psutil.Process(pid)
        is_marked = any(name in marks for name in process.environ())
        return is_marked or any(each.pid in agents for each in [process, *process.parents()])
    except psutil.Error:
        return True


async def _hear_out(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Closing on unread bytes would reset the connection, and the caller might never see why."""
    writer.write_eof()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(1):
            while await reader.read(protocol.LONGEST_LINE):
                pass
