"""Daphne, with a bound on each thing that it would otherwise keep for a client without limit.

It spools a request's whole body before the application sees any of it, queues every frame that arrives, and takes
whatever is sent whether or not the client reads.
"""

import asyncio
import contextlib
import functools
import time
from typing import Any

from autobahn.exception import Disconnected
from daphne.http_protocol import HTTPFactory, WebRequest
from daphne.server import Server, reactor
from daphne.ws_protocol import WebSocketProtocol
from pydantic_core import to_json

LARGEST_BODY_BYTES = 26 * 2**20  # the largest upload, and the form around it
TIME_TO_READ_REFUSAL_S = 2
MOST_UNSENT_BYTES = 2**20
STALLED_READER_S = 15
MOST_UNREAD_FRAMES = 16
FRAMES_A_SECOND, FRAMES_IN_A_BURST = 1000, 20_000  # a page sends 50 a second
READ_BYTES = 8192  # in one turn of the event loop, so that tiny frames from one client cannot fill a long one
LOOK_AGAIN_S = 0.01


def _unsent_bytes(transport: Any) -> int:
    return int(len(transport.dataBuffer) - transport.offset + transport._tempDataLen)


class BoundedRequest(WebRequest):  # type: ignore[misc]
    is_refused = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Twisted would parse each form on the event loop, for nobody.
        super().__init__(*args, **{**kwargs, "parsePOSTFormSubmission": False})

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        if length and length > LARGEST_BODY_BYTES:
            self._refuse()

    def handleContentChunk(self, data: bytes) -> None:
        if not self.is_refused:
            super().handleContentChunk(data)
            if self.content.tell() > LARGEST_BODY_BYTES:
                self._refuse()

    def requestReceived(self, *line: bytes) -> None:
        if not self.is_refused:
            super().requestReceived(*line)

    def _refuse(self) -> None:
        """What still comes is thrown away for a moment, or the client would see a reset and not the reason."""
        self.is_refused = True
        detail = f"A request's body holds at most {LARGEST_BODY_BYTES >> 20} MiB, and a file at most 25 MiB."
        body = to_json({"detail": detail, "reason": "too_large", "error": "too_large"})
        headers = b"Content-Type: application/json\r\nConnection: close\r\nContent-Length: %d" % len(body)
        self.transport.write(b"HTTP/1.1 413 Content Too Large\r\n%s\r\n\r\n%s" % (headers, body))
        self.channel.dataReceived = lambda _: None
        reactor.callLater(TIME_TO_READ_REFUSAL_S, self.transport.abortConnection)


class BoundedHTTPFactory(HTTPFactory):  # type: ignore[misc]
    def buildProtocol(self, address: Any) -> Any:
        protocol = super().buildProtocol(address)
        protocol.requestFactory = BoundedRequest
        return protocol


class BoundedSocket(WebSocketProtocol):  # type: ignore[misc]
    _paid_until = 0.0

    def onOpen(self) -> None:
        super().onOpen()
        self.transport.bufferSize = READ_BYTES

    def dataReceived(self, data: bytes) -> None:
        if self.state == self.STATE_OPEN and self.application_queue.qsize() > MOST_UNREAD_FRAMES:
            self.transport.pauseProducing()
            reactor.callLater(LOOK_AGAIN_S, self._resume_once_read)
        self._dataReceived(data)  # Autobahn's own method first colours a line for its debug log, which is off

    def onFrameBegin(self) -> None:
        """Every frame counts here, also the empty ones and the pings, which the application never sees."""
        now = time.monotonic()
        self._paid_until = max(self._paid_until, now) + 1 / FRAMES_A_SECOND
        is_flooding = (self._paid_until - now) * FRAMES_A_SECOND > FRAMES_IN_A_BURST
        if is_flooding or _unsent_bytes(self.transport) > 2 * MOST_UNSENT_BYTES:  # pongs wait for nothing
            self.dropConnection(abort=True)
        super().onFrameBegin()

    def onMessage(self, payload: bytes, is_binary: bool) -> None:
        if self.state == self.STATE_OPEN:  # nobody reads what a client goes on sending once it has been told to close
            super().onMessage(payload, is_binary)

    def _resume_once_read(self) -> None:
        if self.state == self.STATE_OPEN and self.application_queue.qsize() > MOST_UNREAD_FRAMES:
            reactor.callLater(LOOK_AGAIN_S, self._resume_once_read)
        else:
            self.transport.resumeProducing()


class BoundedServer(Server):  # type: ignore[misc]
    def run(self) -> None:
        self.ready_callable: Any = functools.partial(self._bound, self.ready_callable)
        super().run()

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """Waits while the client is far behind, and cuts off one that has stopped reading."""
        least_bytes, moved_at = float("inf"), 0.0
        while self._is_connected(protocol) and (unsent := _unsent_bytes(protocol.transport)) > MOST_UNSENT_BYTES:
            if unsent < least_bytes:
                least_bytes, moved_at = unsent, time.monotonic()
            elif time.monotonic() > moved_at + STALLED_READER_S:
                protocol.transport.abortConnection()
            await asyncio.sleep(LOOK_AGAIN_S)
        with contextlib.suppress(Disconnected):  # the socket is closing, and Daphne has yet to hear of it
            await super().handle_reply(protocol, message)

    def _is_connected(self, protocol: Any) -> bool:
        return protocol in self.connections and "disconnected" not in self.connections[protocol]

    def _bound(self, then: Any) -> None:
        """Daphne makes its factories as it starts, and has no setting for them."""
        self.http_factory = BoundedHTTPFactory(self)
        self.ws_factory.protocol = BoundedSocket
        then()
