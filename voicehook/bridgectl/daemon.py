"""The one long-lived process on an agent's machine. It watches agents that are running, and never starts one."""

import asyncio
import logging
import logging.handlers
import os
import signal
from pathlib import Path

import aiohttp

from voicehook.background import first_of
from voicehook.bridgectl import agent_settings, protocol
from voicehook.bridgectl.acp.link import LONGEST_LINE, host_session
from voicehook.bridgectl.claude.terminals import Terminals
from voicehook.bridgectl.codex.threads import Threads
from voicehook.bridgectl.config import Config, Tokens
from voicehook.bridgectl.control_socket import ControlSocket
from voicehook.bridgectl.dialing import AGENTS
from voicehook.bridgectl.private_socket import serving
from voicehook.bridgectl.protocol import Json
from voicehook.bridgectl.sessions import Outbox
from voicehook.bridgectl.uplink import Server, Uplink

LOG_BYTES = 1_000_000


class Daemon:
    def __init__(self, http: aiohttp.ClientSession, config_path: Path, config: Config, tokens: Tokens) -> None:
        server, self._outbox = Server(http, config.server), Outbox()
        self._config_path, self._config = config_path, config
        self._uplink = Uplink(server, config, tokens, self._outbox)
        self._control = ControlSocket(server, tokens.control, self._outbox, self._seams)
        self._claude = Terminals(self._outbox, Path(f"{config.socket_path}.sessions"))
        self._codex = Threads(self._outbox, Path(config.codex_folder))
        self.stopping = asyncio.Event()

    async def run(self) -> None:
        path = self._config.socket_path
        self._claude.recall()
        async with (
            serving(path + AGENTS, self._serve_agent, LONGEST_LINE),
            serving(path, self._control.serve, protocol.LONGEST_LINE),
        ):
            watchers = self._uplink.run(), self._claude.watch(), self._codex.watch()
            await first_of(*watchers, self.stopping.wait(), _until_removed(path + AGENTS))

    async def _serve_agent(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        match (await reader.readline()).decode().split():
            case ["claude", *header]:
                await self._claude.serve_hook(header, reader, writer)
            case ["acp"]:
                await host_session(self._outbox, reader, writer)
            case ["stop"]:
                self.stopping.set()

    def _seams(self) -> list[Json]:
        refusals = {session.refusal for session in self._outbox.sessions.values()} - {""}
        problem = self._uplink.problem or " ".join(sorted(refusals))
        uplink = "fail" if problem else "pass", problem or f"Reports {len(self._outbox.sessions)} sessions."
        found = {
            "machine": (*uplink, self._config.server),
            "machine.claude": (
                *agent_settings.check_claude(self._config_path, self._config),
                self._config.claude_folder,
            ),
            "machine.codex": (*self._codex.check(), self._config.codex_folder),
        }
        return [
            {"seam": seam, "outcome": outcome, "configured": configured, "detail": detail}
            | {"loaded": configured if outcome == "pass" else ""}
            for seam, (outcome, detail, configured) in found.items()
        ]


async def run(config_path: Path, config: Config, tokens: Tokens) -> None:
    to_file = logging.handlers.RotatingFileHandler(config_path.with_name("daemon.log"), "a", LOG_BYTES, 1)
    handlers: list[logging.Handler] = [to_file, logging.StreamHandler()]
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", handlers=handlers)
    async with aiohttp.ClientSession() as http:
        daemon = Daemon(http, config_path, config, tokens)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, daemon.stopping.set)
        await daemon.run()


async def _until_removed(path: str) -> None:
    """Systems clean their temporary folders. The next hook then starts a daemon that can be reached."""
    while os.path.lexists(path):  # noqa: ASYNC110, ASYNC240
        await asyncio.sleep(1)
