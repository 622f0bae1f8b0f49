"""A home folder of its own. Nothing that runs here sees the developer's environment, settings or sockets."""

import asyncio
import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import aiohttp
import psutil

from tests.processes import ROOT
from voicehook.bridgectl import agent_settings, dialing
from voicehook.bridgectl.config import Config, Tokens, write_whole
from voicehook.bridgectl.daemon import Daemon
from voicehook.bridgectl.private_socket import peer_pid, sole_use_of

PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], asyncio.subprocess.PIPE)


class Ran(NamedTuple):
    code: int
    out: str
    err: str


async def eventually(fetch, holds=bool, timeout_s=30):
    result = None
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            while not holds(result := await fetch()):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            return result
    raise AssertionError(f"It stayed {result}")


class Computer:
    def __init__(self, home):
        self.home = home
        self.claude_folder, self.codex_folder = home / "claude", home / "codex"
        self.config_path, self.socket_path = home / "bridgectl/config.toml", str(home / "run/control.sock")
        self.environment = {
            "PATH": os.defpath,
            "PYTHONPATH": str(ROOT),
            "PYTHONUTF8": "1",
            "CLAUDE_CONFIG_DIR": str(self.claude_folder),
            "CODEX_HOME": str(self.codex_folder),
            **dict.fromkeys(["HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"], str(home)),
        }
        self.command = [sys.executable, "-m", "voicehook.bridgectl", "--config", str(self.config_path)]
        self._processes, self._daemon = [], None
        for folder in (self.claude_folder, self.codex_folder, home / "shop"):
            folder.mkdir()

    @classmethod
    @contextlib.asynccontextmanager
    async def new(cls):
        with tempfile.TemporaryDirectory(dir="/tmp") as home:  # short enough for a socket's path
            computer = cls(Path(home))
            try:
                yield computer
            finally:
                await computer._shut_down()

    def install(self, url, agent_token, control_token):
        """What `setup` leaves behind."""
        folders = {"claude_folder": str(self.claude_folder), "codex_folder": str(self.codex_folder)}
        self.config = Config(url, "laptop", self.socket_path, **folders)
        settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in vars(self.config).items())
        tokens = {"key": "laptop", "agent": agent_token, "control": control_token}
        write_whole(self.config_path, settings.encode())
        write_whole(self.config_path.with_name("tokens.json"), json.dumps(tokens).encode())
        launcher = agent_settings.launcher(self.config_path, self.config)
        write_whole(agent_settings.launcher_path(self.config_path), launcher.encode(), 0o700)
        for change in agent_settings.changes(self.config_path, self.config):
            change.apply()

    async def start_daemon(self):
        """In the test's own process, which saves a second."""

        async def run():
            with sole_use_of(self.socket_path):
                async with aiohttp.ClientSession() as http:
                    await Daemon(http, self.config_path, self.config, Tokens.beside(self.config_path)).run()

        self._daemon = asyncio.create_task(run())
        await eventually(self.daemon_pid)

    async def daemon_pid(self):
        with contextlib.suppress(OSError), contextlib.closing(dialing.connect(self.socket_path, 5)) as connection:
            return peer_pid(connection)

    async def spawn(self, *command, **variables):
        options = {"env": self.environment | variables, "cwd": self.home / "shop", "limit": 2**24, **PIPES}
        self._processes.append(await asyncio.create_subprocess_exec(*command, **options))
        return self._processes[-1]

    async def bridgectl(self, *arguments, typed="", **variables):
        process = await self.spawn(*self.command, *arguments, **variables)
        out, err = await process.communicate(typed.encode())
        return Ran(process.returncode, out.decode(), err.decode())

    async def _shut_down(self):
        self.config_path.unlink(missing_ok=True)  # or a waiting hook would start another daemon
        for process in self._processes:
            with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
                if process.returncode is None:
                    for child in psutil.Process(process.pid).children():
                        child.kill()
                    process.kill()
            await process.wait()
        if self._daemon:
            self._daemon.cancel()
            await asyncio.wait([self._daemon])
        elif pid := await self.daemon_pid():
            psutil.Process(pid).kill()
