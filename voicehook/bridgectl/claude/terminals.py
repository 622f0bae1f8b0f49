"""The Claude Code sessions on this machine. Each is known from its first hook until its process is gone."""

import asyncio
import contextlib
import json
from collections import deque
from pathlib import Path

import psutil

from voicehook.background import logging_failure
from voicehook.bridgectl import wire
from voicehook.bridgectl.claude.hook_call import HookCall
from voicehook.bridgectl.claude.terminal import Terminal
from voicehook.bridgectl.config import write_whole
from voicehook.bridgectl.protocol import Json
from voicehook.bridgectl.sessions import Outbox

LOOK_EVERY_S = 0.5
LONGEST_EVENT = 64 * 2**20
REMEMBERED = {"target", "parent", "workspace", "headless", "working", "awaiting", "awaited"}


class Terminals:
    def __init__(self, outbox: Outbox, memory: Path) -> None:
        self._outbox, self._memory = outbox, memory
        self._processes: dict[Terminal, psutil.Process] = {}
        self._ended: deque[wire.Target] = deque(maxlen=100)
        self._remembered: list[Json] = []

    async def serve_hook(self, header: list[str], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        mode, pid, entrypoint, at, length = header
        body = await reader.readexactly(min(int(length), LONGEST_EVENT))
        hook = HookCall(mode, float(at), reader, writer)
        # Not released when the daemon stops, so that a waiting hook comes back to the next one.
        with logging_failure(), contextlib.suppress(psutil.NoSuchProcess):
            if terminal := self._terminal_of(event := json.loads(body), int(pid), entrypoint, mode):
                await terminal.on_hook(hook, event)
        hook.release()

    def _terminal_of(self, event: Json, pid: int, entrypoint: str, mode: str) -> Terminal | None:
        target = wire.Target(agent="claude", session_id=event["session_id"], pid=pid)
        if event["hook_event_name"] == "SessionEnd":
            self._ended.append(target)
        if not isinstance(terminal := self._outbox.sessions.get(target), Terminal):
            if target in self._ended and event["hook_event_name"] not in ("SessionStart", "UserPromptSubmit"):
                return None  # a hook that the end overtook
            terminal = self._add(target, event["cwd"], event["transcript_path"])
            terminal.update(headless=entrypoint.startswith("sdk"), parent=self._parent_of(terminal))
        if entrypoint == "cli" and mode == "tell":  # a terminal has one session, even if we missed an end
            for earlier in self._processes:
                if earlier.pid == pid and earlier is not terminal:
                    earlier.leave()
        return terminal

    async def watch(self) -> None:
        """A terminal that is killed runs no hook."""
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            for terminal, process in list(self._processes.items()):
                if terminal.state.ended or not _is_alive(process):
                    del self._processes[terminal]
                    terminal.leave()
                else:
                    terminal.look()
            with logging_failure():
                self._remember()

    def recall(self) -> None:
        """A session in mid-turn might say nothing for an hour, and must not be taken for ended after a restart."""
        with logging_failure(), contextlib.suppress(FileNotFoundError):
            for known in json.loads(self._memory.read_bytes()):
                state = wire.Session.model_validate(known)
                with contextlib.suppress(psutil.NoSuchProcess):
                    if abs(psutil.Process(state.target.pid).create_time() - known["started"]) < 2:
                        terminal = self._add(state.target, state.workspace, known["transcript"])
                        terminal.update(**{name: getattr(state, name) for name in REMEMBERED})

    def _remember(self) -> None:
        known = [
            terminal.state.model_dump(include=REMEMBERED)
            | {"started": process.create_time(), "transcript": str(terminal.transcript.path)}
            for terminal, process in self._processes.items()
        ]
        if known != self._remembered:
            self._remembered = known
            write_whole(self._memory, json.dumps(known).encode())

    def _add(self, target: wire.Target, workspace: str, transcript: str) -> Terminal:
        process, path = psutil.Process(target.pid), Path(transcript)
        terminal = Terminal(self._outbox, target, workspace, path)
        self._processes[terminal] = process
        terminal.look()
        return terminal

    def _parent_of(self, terminal: Terminal) -> wire.Target | None:
        """Codex's threads share a process, which tells none of them apart."""
        running = {target.pid: target for target in self._outbox.sessions}
        return next((running[each.pid] for each in self._processes[terminal].parents() if each.pid in running), None)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
