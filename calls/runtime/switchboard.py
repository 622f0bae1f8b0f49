"""The rooms of this process, and the way to a room from any process.

`@in_room` marks a function that runs wherever its room lives: directly if that is here, or else over the channel
layer in the process that holds the call's lease.
"""

import asyncio
import functools
import itertools
import json
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar, cast
from uuid import UUID

from channels.layers import get_channel_layer
from django.utils import timezone
from pydantic import TypeAdapter, validate_call
from pydantic_core import to_json

from accounts.models import VoiceSettings
from calls.actions import LEASE, redeem_ticket, renew_leases
from calls.endings import CallOver
from calls.models import Call
from calls.room.packets import Json
from calls.room.roster import Person
from calls.runtime.engines import ears_for
from calls.runtime.hiring import Hires, wants_providers
from calls.runtime.line import Line
from calls.runtime.live import LiveRoom
from voicehook.background import forever, spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")

ARGUMENTS: TypeAdapter[Any] = TypeAdapter(Any)
RENEW_EVERY_S = LEASE.total_seconds() / 4


def owner_identity(call: Call) -> str:
    return f"user:{call.account_id}"  # with a colon, which no operator's identity may have


def _holder(call_id: UUID, *, unless: str = "") -> str:
    """The channel of the server that runs the room. `unless` is one that is known not to."""
    call = Call.objects.filter(pk=call_id).first()
    if call is None:
        raise CallOver("deleted")
    is_leased = call.lease_until > timezone.now()
    if is_leased and call.server not in ("", unless):
        return call.server
    if is_leased and call.state != Call.State.ENDED:
        raise Refusal(409, "no_human", "Nobody is in the call yet. Try again in a few seconds.")
    raise CallOver(call.reason or ("server_lost" if call.server else "never_connected"))


class Switchboard:
    def __init__(self) -> None:
        self.rooms: dict[UUID, LiveRoom] = {}
        self.operations: dict[str, Callable[..., Awaitable[Any]]] = {}
        self.channel = ""
        self.closing = False
        self._layer: Any = None
        self._questions: dict[int, asyncio.Future[Json]] = {}
        self._numbers = itertools.count()

    async def connect(self, call_id: str, ticket: str) -> tuple[LiveRoom, Line]:
        await self._open()
        redeemed = await in_database(redeem_ticket, call_id, ticket, self.channel)
        call, guest = redeemed.call, Person(f"guest:{redeemed.pk}", redeemed.guest_name, is_guest=True)
        preferences = await in_database(VoiceSettings.of, call.account)
        has_hires = wants_providers(preferences) and not call.is_duplex
        hires = await in_database(Hires.of, preferences, call.language) if has_hires else Hires()
        if call.pk not in self.rooms:
            self.rooms[call.pk] = LiveRoom(call, preferences, hires)
            spawn(self._run(self.rooms[call.pk]))
        live = self.rooms[call.pk]
        try:
            person = guest if guest.name else Person(owner_identity(call), call.account.name)
            await live.liaison.has_tried.wait()
            ears = await (live.duplex.open_for(person) if live.duplex else ears_for(call.language, preferences))
            return live, live.connect(person, ears)
        except BaseException:
            if not live.lines:
                await live.end("server_error")
            raise

    async def close(self) -> None:
        self.closing = True
        await asyncio.gather(*(live.end("server_restart") for live in self.rooms.values()))
        await asyncio.sleep(0.1)  # for the last frames to leave

    async def ask_elsewhere(self, call_id: UUID, operation: str, arguments: bytes) -> Any:
        await self._open()
        holder = await in_database(_holder, call_id, unless=self.channel)
        number = next(self._numbers)
        answer = self._questions[number] = asyncio.get_running_loop().create_future()
        question = {"operation": operation, "call": str(call_id), "arguments": arguments, "reply_to": self.channel}
        try:
            await self._layer.send(holder, {"type": "question", "number": number, **question})
            while not (await asyncio.wait([answer], timeout=RENEW_EVERY_S))[0]:
                await in_database(_holder, call_id)  # raises once the holder has died
        finally:
            del self._questions[number]
        if refusal := answer.result().get("refusal"):
            raise CallOver(refusal[1]) if refusal[0] == 410 else Refusal(*refusal)
        return json.loads(answer.result()["result"])

    async def _open(self) -> None:
        """On first use, because Daphne sends no lifespan events."""
        if not self.channel:
            self._layer = get_channel_layer()
            self.channel = await self._layer.new_channel()
            spawn(forever(self._receive))
            spawn(forever(self._renew_leases))

    async def _run(self, live: LiveRoom) -> None:
        try:
            await live.run()
        finally:
            del self.rooms[live.call.pk]

    async def _renew_leases(self) -> None:
        await asyncio.sleep(RENEW_EVERY_S)
        if self.rooms:
            for call_id, reason in (await in_database(renew_leases, list(self.rooms))).items():
                if live := self.rooms.get(call_id):
                    with live.change() as room:
                        room.end(reason)

    async def _receive(self) -> None:
        message = await self._layer.receive(self.channel)
        if message["type"] == "question":
            spawn(self._answer(message))
        elif answer := self._questions.get(message["number"]):
            answer.set_result(message)

    async def _answer(self, question: Json) -> None:
        answer = {"type": "answer", "number": question["number"]}
        try:
            if (call_id := UUID(question["call"])) not in self.rooms:
                await in_database(_holder, call_id, unless=self.channel)  # raises, to say why
            live = self.rooms[call_id]
            args, kwargs = json.loads(question["arguments"])
            answer["result"] = to_json(await self.operations[question["operation"]](live, *args, **kwargs))
        except Refusal as refusal:
            answer["refusal"] = refusal.args
        except Exception:
            log.exception("%s failed", question["operation"])
            answer["refusal"] = 500, "server_error", "The server ran into an error."
        await self._layer.send(question["reply_to"], answer)


switchboard = Switchboard()


def in_room(
    operation: Callable[Concatenate[LiveRoom, P], Awaitable[T]],
) -> Callable[Concatenate[UUID, P], Coroutine[None, None, T]]:
    """Callers give the call's id in place of the room. Arguments may be pydantic models; results are plain JSON."""
    name = f"{operation.__module__}.{operation.__name__}"
    switchboard.operations[name] = validate_call(config={"arbitrary_types_allowed": True})(operation)

    @functools.wraps(operation)
    async def wherever_it_lives(call_id: UUID, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if live := switchboard.rooms.get(call_id):
            return await operation(live, *args, **kwargs)
        return cast(
            T, await switchboard.ask_elsewhere(call_id, name, ARGUMENTS.dump_json([args, kwargs], exclude_unset=True))
        )

    return wherever_it_lives
