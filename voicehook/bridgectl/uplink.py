"""The way out to the server: reports go up, deliveries come down, and a lost connection is made again."""

import asyncio
import errno
import json
import logging
import random
from typing import Any
from uuid import UUID, uuid4

import aiohttp

from voicehook.background import first_of
from voicehook.bridgectl import wire
from voicehook.bridgectl.config import Config, Tokens
from voicehook.bridgectl.protocol import encode
from voicehook.bridgectl.sessions import Outbox
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 10
ROLL_CALL_AFTER_S = 5  # by then, the agents that outlived the last daemon are back
ROLL_CALL_EVERY_S = 60
TAKES_WITHIN_S = 15  # so that there is time to ask again, before the server gives up on the receipts
UNREACHABLE = "engine_unreachable"


class Server:
    def __init__(self, http: aiohttp.ClientSession, address: str) -> None:
        self._http, self.address = http, address

    async def ask(self, method: str, path: str, token: str = "", body: object = None, timeout_s: float = 30) -> Any:
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            async with self._http.request(
                method,
                self.address + path,
                data=encode(body) if isinstance(body, dict) else body,
                headers=headers,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=timeout_s, connect=5),
            ) as reply:
                content = await reply.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            is_refused = isinstance(error, OSError) and error.errno == errno.ECONNREFUSED
            cause = "no server runs there. Start it, or check the address." if is_refused else str(error)
            raise Refusal(503, UNREACHABLE, f"{self.address} does not answer: {cause or 'time is up'}") from None
        try:
            answer = json.loads(content)
            if reply.status == 200:
                return answer
            raise Refusal(reply.status, answer["reason"], answer["detail"])
        except (ValueError, KeyError, TypeError):
            # The server's own failure, or a proxy's word for what it will not pass on.
            status = reply.status if reply.status in (413, 500) else 503
            raise Refusal(
                status, UNREACHABLE, f"{self.address} answered {reply.status}, and not as Voicehook."
            ) from None


class Uplink:
    def __init__(self, server: Server, config: Config, tokens: Tokens, outbox: Outbox) -> None:
        self._server, self._name, self._tokens, self._outbox = server, config.name, tokens, outbox
        self._reporting = asyncio.Lock()  # or a roll call could end a session whose first report overtook it
        self._pause_s = FIRST_PAUSE_S
        self._unanswered: UUID | None = None  # a request for deliveries, which may have taken some
        self.problem = "Not yet connected."

    async def run(self) -> None:
        while True:
            try:
                await self._ask("POST", "report", {"name": self._name})
                log.info("Connected to %s.", self._server.address)
                self.problem = ""
                # Not a TaskGroup, which before Python 3.13 swallows a cancellation that meets a task's failure.
                await first_of(self._outbox.keep_sending(self._send), self._fetch(), self._keep_calling_the_roll())
            except Refusal as lost:
                if self.problem != (problem := explained(lost)):
                    log.warning("%s", problem)
                self.problem = problem
            await asyncio.sleep(self._pause_s * random.uniform(0.5, 1))
            self._pause_s = min(2 * self._pause_s, LONGEST_PAUSE_S)

    async def _keep_calling_the_roll(self) -> None:
        await asyncio.sleep(ROLL_CALL_AFTER_S)
        self._pause_s = FIRST_PAUSE_S
        while True:
            await self._call_the_roll()
            await asyncio.sleep(ROLL_CALL_EVERY_S)

    async def _call_the_roll(self) -> None:
        """Ends what ended while no daemon was running, or whose last report was refused."""
        async with self._reporting:
            alive = [target.model_dump() for target in self._outbox.sessions][: wire.MOST_SESSIONS]
            await self._ask("POST", "report", {"name": self._name, "alive": alive})

    async def _fetch(self) -> None:
        while True:
            if self._unanswered or (await self._ask("GET", "wait", timeout_s=wire.LONGEST_WAIT_S + 10))["ready"]:
                self._unanswered = self._unanswered or uuid4()
                taken = await self._ask("POST", f"deliveries?request_id={self._unanswered}", timeout_s=TAKES_WITHIN_S)
                self._unanswered = None
                self._outbox.hand_out([*map(wire.Delivery.model_validate, taken)])
            for session in self._outbox.sessions.values():
                if session.refusal:
                    self._outbox.note(session)

    async def _send(self, item: wire.Session | wire.Receipt) -> str:
        try:
            if isinstance(item, wire.Receipt):
                await self._ask("POST", "receipts", item.model_dump(mode="json"))
            else:
                async with self._reporting:
                    await self._ask("POST", "report", {"name": self._name, "sessions": [item.model_dump(mode="json")]})
        except Refusal as refusal:
            if refusal.status not in (400, 413, 422, 429, 500):
                raise
            log.warning("A %s was refused: %s", type(item).__name__.lower(), refusal)
            return refusal.detail
        return ""

    async def _ask(self, method: str, path: str, body: object = None, timeout_s: float = 30) -> Any:
        path = f"/api/machines/{self._tokens.key}/{path}"
        return await self._server.ask(method, path, self._tokens.agent, body, timeout_s)


def explained(problem: Refusal) -> str:
    if problem.status == 401:
        return "The server no longer knows this machine. Run `bridgectl setup URL` again."
    return str(problem)
