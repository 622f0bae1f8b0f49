"""Between `bridgectl run` and the daemon: reports and receipts one way, deliveries the other, a JSON object a line."""

import asyncio
import contextlib
import socket
from collections.abc import Sequence

from pydantic import TypeAdapter

from voicehook.background import first_of
from voicehook.bridgectl import wire
from voicehook.bridgectl.dialing import AGENTS, connect_or_start
from voicehook.bridgectl.sessions import Outbox, Session

LONGEST_LINE = 8 * 2**20
RECONNECT_AFTER_S = 1

Upward: TypeAdapter[wire.Session | wire.Receipt] = TypeAdapter(wire.Session | wire.Receipt)
Deliveries = TypeAdapter(Sequence[wire.Delivery])


class Hosted(Session):
    """The daemon's copy of a session that runs in another process."""

    def __init__(self, outbox: Outbox, target: wire.Target, writer: asyncio.StreamWriter) -> None:
        super().__init__(outbox, target, "")
        self._writer = writer

    def receive(self, deliveries: Sequence[wire.Delivery]) -> None:
        self._writer.write(Deliveries.dump_json(deliveries) + b"\n")


async def host_session(outbox: Outbox, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    session = None
    try:
        while (line := await reader.readline()).endswith(b"\n"):
            item = Upward.validate_json(line)
            if isinstance(item, wire.Receipt):
                outbox.note(session, item)
            else:
                session = session or Hosted(outbox, item.target, writer)
                session.say(*item.messages)
                session.update(**dict(item, messages=[]))
    finally:
        if session:
            session.end()


async def stay_linked(outbox: Outbox, socket_path: str, config_path: str) -> None:
    while True:
        with contextlib.suppress(OSError):
            connection = await asyncio.to_thread(connect_or_start, socket_path + AGENTS, config_path, 5)
            daemon = socket.socket(fileno=connection.detach())
            await _converse(outbox, *await asyncio.open_unix_connection(sock=daemon, limit=LONGEST_LINE))
        await asyncio.sleep(RECONNECT_AFTER_S)


async def _converse(outbox: Outbox, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async def send(item: wire.Session | wire.Receipt) -> str:
        writer.write(Upward.dump_json(item) + b"\n")
        await writer.drain()
        return ""

    async def listen() -> None:
        while (line := await reader.readline()).endswith(b"\n"):
            outbox.hand_out(Deliveries.validate_json(line))

    with contextlib.closing(writer):
        writer.write(b"acp\n")
        await first_of(outbox.keep_sending(send), listen())
