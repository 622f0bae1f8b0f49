"""A client that never reads, floods or sends too much is cut off, and costs the server a bounded amount."""

import asyncio
import contextlib
import json
import socket
from urllib.parse import urlsplit

import pytest

from tests.clients import guest_of, until
from voicehook import bounded_daphne

EMPTY_PONG, PING = b"\x8a\x80\0\0\0\0", b"\x89\xfd\0\0\0\0" + bytes(125)  # masked with zeros
UPGRADE = (
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: " + "A" * 22 + "=="
)

unruly_ports = set()


@contextlib.asynccontextmanager
async def raw(url, request, headers, version="1.1"):
    plain = socket.socket()
    plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    plain.connect(("127.0.0.1", urlsplit(url).port))
    unruly_ports.add(port := plain.getsockname()[1])
    reader, writer = await asyncio.open_connection(sock=plain)
    writer.write(f"{request} HTTP/{version}\r\nHost: 127.0.0.1\r\n{headers}\r\n\r\n".encode())
    try:
        yield reader, writer
    finally:
        unruly_ports.remove(port)
        writer.transport.abort()


@contextlib.asynccontextmanager
async def deaf_socket(url, call):
    async with raw(url, f"GET /ws/voice/{call['callId']}?ticket={call['ticket']}", UPGRADE) as (reader, writer):
        await reader.readuntil(b'"ready"')
        writer.transport.pause_reading()
        yield writer


@pytest.fixture
def backlog(monkeypatch):
    """What the server held for an unruly client, each time that it looked."""
    seen, measure = [], bounded_daphne._unsent_bytes

    def watched(transport):
        if transport.getPeer().port not in unruly_ports or transport.disconnected:
            return 0
        transport.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)  # or the kernel would take megabytes
        seen.append(measure(transport))
        return seen[-1]

    monkeypatch.setattr(bounded_daphne, "_unsent_bytes", watched)
    monkeypatch.setattr(bounded_daphne, "MOST_UNSENT_BYTES", 20_000)
    monkeypatch.setattr(bounded_daphne, "STALLED_READER_S", 0.3)
    return seen


async def until_alone(agent):
    while (await agent.poll(0.05))["humans_present"] != 1:
        pass


async def test_a_guest_who_never_reads_is_cut_off_and_the_call_goes_on(url, phone, agent, backlog):
    phone.skims = True
    async with deaf_socket(url, await guest_of(phone)):
        seq = await agent.say("This sentence is a good deal longer than what the server keeps for one client. " * 2)
        await until(lambda: max(backlog, default=0) > 20_000)
        await until_alone(agent)
    await agent.status_of(seq, "spoken")
    assert max(backlog) < 20_000 + 100_000  # the limit and one frame


@pytest.mark.parametrize("frames", [EMPTY_PONG * 1000, PING * 10], ids=["empty frames", "pings, never read"])
async def test_a_flood_of_frames_that_the_call_never_sees_is_cut_off(url, phone, agent, backlog, frames):
    async with deaf_socket(url, await guest_of(phone)) as writer:
        with pytest.raises(ConnectionError):
            for _ in range(100_000):
                writer.write(frames)
                await writer.drain()
                await asyncio.sleep(0)
    await until_alone(agent)
    assert max(backlog) < 2 * 20_000 + bounded_daphne.READ_BYTES


async def test_what_a_client_sends_after_it_was_told_to_close_is_not_kept(url, phone, monkeypatch):
    def watched(protocol, payload, is_binary):
        kept.append(payload)
        keep(protocol, payload, is_binary)

    kept, keep, call = [], bounded_daphne.WebSocketProtocol.onMessage, await guest_of(phone)
    monkeypatch.setattr(bounded_daphne.WebSocketProtocol, "onMessage", watched)
    async with raw(url, f"GET /ws/voice/{call['callId']}?ticket={call['ticket']}", UPGRADE) as (reader, writer):
        await reader.readuntil(b'"ready"')
        writer.write(b"\x82\x83\0\0\0\0odd")
        await reader.readuntil(b"\x88\x02" + (4008).to_bytes(2))
        writer.write(b"\x82\x84\0\0\0\0late" + b"\x88\x80\0\0\0\0")
        with contextlib.suppress(ConnectionError):
            await reader.read()
    assert (b"odd" in kept, b"late" in kept) == (True, False)


async def test_an_agents_stream_that_is_never_read_is_cut_off(url, phone, agent, backlog):
    sender = await phone.invite("Sender")
    async with raw(url, "GET /api/bridge/events", f"Authorization: Bearer {agent.key}") as (reader, writer):
        await reader.readuntil(b"hello")
        writer.transport.pause_reading()
        for _ in range(8):
            await sender.do("data", to="Tester", kind="text", payload="x" * 10_000)
        await until(lambda: sum(unsent > 20_000 for unsent in backlog) > 1)
        with pytest.raises(ConnectionError):
            while True:
                writer.write(b" ")
                await writer.drain()
                await asyncio.sleep(0.01)
    assert max(backlog) < 20_000 + 2 * 2**16


async def test_a_slow_reader_gets_a_large_file_whole(agent, url, backlog, monkeypatch):
    monkeypatch.setattr(bounded_daphne, "STALLED_READER_S", 30)
    content = bytes(range(256)) * 1000
    stored = await agent.ok("POST", "/api/bridge/upload?name=a.bin", data=content)
    download = f"GET /api/bridge/file/{stored['file_id']}"
    async with raw(url, download, f"Authorization: Bearer {agent.key}", "1.0") as (reader, _):
        assert (await reader.read()).partition(b"\r\n\r\n")[2] == content
    assert 20_000 < max(backlog) < 20_000 + 2 * 2**16


async def test_a_body_that_states_too_great_a_length_is_refused_before_it_is_sent(url):
    async with raw(url, "POST /voice/calls", f"Content-Length: {2**40}") as (reader, _):
        assert b" 413 " in await reader.readuntil(b"\r\n\r\n")
        assert "26 MiB" in json.loads(await reader.readuntil(b"}"))["detail"]


async def test_a_body_without_end_is_refused_at_the_limit(person):
    async def pieces():
        while True:
            yield bytes(2**16)
            await asyncio.sleep(0)

    refused = await person.ask("POST", "/api/bridge/upload", data=pieces())
    assert (refused.status, refused.body["reason"]) == (413, "too_large")


async def test_a_reply_to_a_socket_that_has_just_closed_is_no_error(url, phone, agent, monkeypatch):
    async def watched(*arguments):
        try:
            await handle_reply(*arguments)
        except Exception as failure:  # Daphne logs it up to a second later, under some other test
            failures.append(failure)

    failures, handle_reply = [], bounded_daphne.BoundedServer.handle_reply
    monkeypatch.setattr(bounded_daphne.BoundedServer, "handle_reply", watched)
    ping, goodbye = b'\x81\x8f\0\0\0\0{"type":"ping"}', b"\x88\x80\0\0\0\0"
    async with deaf_socket(url, await guest_of(phone)) as writer:
        writer.write(ping * 3 + goodbye)
        await until_alone(agent)
    assert failures == []
