"""The daemon's end of one run of the hook."""

import asyncio
import contextlib
import json

from voicehook.bridgectl import wire
from voicehook.bridgectl.protocol import Json

CONFIRMS_WITHIN_S = 10
WAKE = 2  # the exit code that starts a turn


class HookCall:
    def __init__(self, mode: str, at: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.mode, self.at, self._writer = mode, at, writer
        self._has_replied = False
        self.gone = asyncio.ensure_future(_last_word(reader))  # with its confirmation, if it gave one

    def release(self) -> None:
        """Lets the hook exit with no effect."""
        self._write(b"0")

    async def hand_over(self, output: Json | str, code: int = 0) -> wire.Outcome:
        self._write(f"{code}{output if isinstance(output, str) else json.dumps(output)}".encode(errors="replace"))
        try:
            confirmation = await asyncio.wait_for(asyncio.shield(self.gone), CONFIRMS_WITHIN_S)
        except TimeoutError:
            return "unknown"
        return "delivered" if confirmation else "failed"

    def _write(self, reply: bytes) -> None:
        if not self._has_replied and not self._writer.is_closing():
            self._has_replied = True
            with contextlib.suppress(OSError):
                self._writer.write(reply)
                self._writer.write_eof()


async def _last_word(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.read(1)
    except OSError:
        return b""
