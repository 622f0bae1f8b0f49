"""Stand-ins on loopback for a browser's push service, and for the far end of a webhook."""

import asyncio
import base64
import contextlib
import json
import secrets
import time
from dataclasses import dataclass

import http_ece
from aiohttp import web
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from standardwebhooks import Webhook

from tests.clients import until

LARGEST_PUSH = 4096


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decoded(text):
    return base64.urlsafe_b64decode(f"{text}==")


@dataclass
class Post:
    headers: dict
    content: dict
    at: float


class Receiver:
    """Answers with `replies` in turn and then with 201, each once `answering` is set."""

    origin = "http://127.0.0.1"  # until it serves

    def __init__(self):
        self.posts, self.replies, self.answering = [], [], asyncio.Event()
        self.answering.set()

    async def post(self, number=1):
        await until(lambda: len(self.posts) >= number)
        return self.posts[number - 1]

    async def handle(self, request):
        at = time.monotonic()
        self.posts.append(Post(request.headers, self.read(request.headers, await request.read()), at))
        await self.answering.wait()
        return self.replies.pop(0) if self.replies else web.Response(status=201)

    @contextlib.asynccontextmanager
    async def serving(self):
        runner = web.ServerRunner(web.Server(self.handle), shutdown_timeout=0.01)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield self
        finally:
            await runner.cleanup()


class Hook(Receiver):
    secret = None

    def read(self, headers, body):
        return Webhook(self.secret).verify(body, dict(headers))


class PushService(Receiver):
    """With one browser behind it. It takes only what RFC 8030, 8291 and 8292 allow."""

    clock = staticmethod(time.time)

    def __init__(self):
        super().__init__()
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), secrets.token_bytes(16)

    @property
    def subscription(self):
        point = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        return {
            "endpoint": f"{self.origin}/push/a%3Ab",
            "keys": {"p256dh": encoded(point), "auth": encoded(self._auth)},
        }

    async def subscribe(self, person):
        self.server_key = (await person.ok("GET", "/push/key"))["publicKey"]
        return await person.ok("POST", "/push/subscriptions", self.subscription)

    def read(self, headers, body):
        self._verify(headers["Authorization"])
        assert len(body) <= LARGEST_PUSH and int(headers["TTL"]) > 0 and len(headers["Topic"]) <= 32
        options = {"private_key": self._key, "auth_secret": self._auth, "version": headers["Content-Encoding"]}
        return json.loads(http_ece.decrypt(body, **options))

    def _verify(self, authorization):
        fields = dict(part.strip().split("=", 1) for part in authorization.removeprefix("vapid ").split(","))
        assert fields["k"] == self.server_key
        signed, _, signature = fields["t"].rpartition(".")
        halves = (int.from_bytes(half) for half in (decoded(signature)[:32], decoded(signature)[32:]))
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), decoded(fields["k"]))
        key.verify(utils.encode_dss_signature(*halves), signed.encode(), ec.ECDSA(hashes.SHA256()))
        claims = json.loads(decoded(signed.split(".")[1]))
        assert claims["aud"] == self.origin and claims["sub"].startswith(("mailto:", "https:"))
        assert 0 < claims["exp"] - self.clock() <= 24 * 3600
