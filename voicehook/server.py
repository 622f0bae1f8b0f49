"""Runs the ASGI application on Daphne, and hands its calls over when told to stop."""

import asyncio
import gc
import signal
import socket
import threading

from daphne.server import reactor, twisted_loop
from django.conf import settings

from calls.livekit import service as livekit
from calls.runtime.stopping import interrupt_all
from calls.runtime.switchboard import switchboard
from calls.telegram import service as telegram
from voicehook import celery
from voicehook.asgi import application
from voicehook.background import forever, spawn
from voicehook.bounded_daphne import BoundedServer as Server
from voicehook.trimming import trim_memory

DRAIN_S = 20  # a live model may take 15 s over its final total


def build(listener: socket.socket) -> Server:
    """The server takes the socket over. Daphne's own signal handlers would drop calls unrecorded."""

    def adopt() -> None:
        listener.setblocking(False)
        reactor.adoptStreamPort(listener.fileno(), listener.family, server.http_factory)

    # Daphne insists on an endpoint string, and has none for a socket that is already open.
    server = Server(application, ["adopted"], signal_handlers=False, ready_callable=adopt, server_name="voicehook")
    server.endpoints = []
    return server


def serve(listener: socket.socket) -> None:
    server = build(listener)

    async def drain() -> None:
        await asyncio.wait(map(asyncio.create_task, (interrupt_all(), switchboard.close())), timeout=DRAIN_S)
        server.stop()

    for stop in (signal.SIGINT, signal.SIGTERM):
        twisted_loop.add_signal_handler(stop, lambda: twisted_loop.create_task(drain()))
    if not settings.REDIS_URL:
        threading.Thread(target=celery.work, name="worker", daemon=True).start()
    twisted_loop.call_soon(telegram.start)
    twisted_loop.call_soon(livekit.start)
    twisted_loop.call_soon(spawn, forever(switchboard.adopt_abandoned_calls))
    twisted_loop.call_soon(spawn, forever(trim_memory))
    if settings.METRICS_PORT:
        from calls.monitoring import server_metrics

        twisted_loop.call_soon(server_metrics.start)
    gc.freeze()  # or each full collection walks the models and modules, and every call stutters
    server.run()
