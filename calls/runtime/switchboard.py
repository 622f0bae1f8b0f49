"""The rooms of this process, and the way to a room from any process.

`@in_room` marks a function that runs wherever its room lives: directly if that is here, or else over the channel
layer in the process that holds the call. A call that no process holds is taken here, and its room revived.
"""

import asyncio
import contextlib
import contextvars
import functools
import json
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar
from uuid import UUID

from django.db import Error, transaction
from django.utils import timezone
from pydantic import TypeAdapter, validate_call
from pydantic_core import to_json

from accounts.models import VoiceSettings
from calls.actions import begin_call, use_ticket
from calls.endings import CallOver
from calls.holding import ADOPT_AFTER, Displaced, abandoned_calls, call_with_room, renew_leases, take
from calls.models import Call, Ticket
from calls.room.packets import Json
from calls.room.roster import Person
from calls.runtime.engines import ears_for
from calls.runtime.exchange import Exchange
from calls.runtime.hiring import Hires, wants_providers
from calls.runtime.lease import RENEW_EVERY_S, Lease
from calls.runtime.line import Line
from calls.runtime.live import LiveRoom
from calls.runtime.memory import recall
from voicehook.background import forever, spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")

ARGUMENTS: TypeAdapter[Any] = TypeAdapter(Any)
HOLDER_KNOWN_S = 60


def owner_identity(call: Call) -> str:
    return f"user:{call.account_id}"  # with a colon, which no operator's identity may have


def identity_of(ticket: Ticket) -> str:
    return f"guest:{ticket.pk}" if ticket.guest_name else owner_identity(ticket.call)


def person_in(call: Call, identity: str, guest_name: str) -> Person:
    return Person(identity, guest_name or call.account.name, is_guest=bool(guest_name))


class Switchboard:
    def __init__(self) -> None:
        self.rooms: dict[UUID, LiveRoom] = {}
        self.operations: dict[str, Callable[..., Awaitable[Any]]] = {}
        self._exchange = Exchange(self._answer)
        self.closing = False
        self._lease = Lease()
        self._holders: dict[UUID, str] = {}  # so that a question to another server needs no query
        self._locating: dict[UUID, asyncio.Task[LiveRoom | str]] = {}

    @property
    def channel(self) -> str:
        return self._exchange.channel

    async def open(self) -> None:
        """On first use, because Daphne sends no lifespan events."""
        if not self.channel:
            await self._exchange.open()
            spawn(forever(self._renew_leases))
            spawn(forever(self._pulse))

    async def connect(self, call_id: str, ticket: str, *, revivable: bool = True) -> tuple[LiveRoom, Line]:
        if self.closing:  # before the ticket is used up
            raise Displaced
        used = await in_database(use_ticket, call_id, ticket)
        person = person_in(used.call, identity_of(used), used.guest_name)
        return await self.enter(used.call, person, revivable=revivable)

    async def enter(self, call: Call, person: Person, *, revivable: bool = True) -> tuple[LiveRoom, Line]:
        """A call that starts on a line which dies with this server is not `revivable`: it ends with the server."""
        await self.open()
        if self.closing:
            raise Displaced
        await in_database(begin_call, call, self.channel, revivable=revivable)
        if not isinstance(live := await self.locate(call.pk), LiveRoom):
            raise Refusal(409, "other_server", "Another server holds this call. Connect again, or start a new call.")
        try:
            preferences = await in_database(VoiceSettings.of, call.account)
            await live.liaison.has_tried.wait()
            ears = await (live.duplex.open_for(person) if live.duplex else ears_for(call.language, preferences))
            return live, live.connect(person, ears)
        except BaseException:
            if not (live.lines or live.call.is_revived):
                await live.end("server_error")
            raise

    async def locate(self, call_id: UUID) -> LiveRoom | str:
        """The room if it is here, or can be taken here. Otherwise the channel of the server that holds it."""
        await self.open()
        await self._lease.be_sure()
        if live := self.rooms.get(call_id):
            if not live.tenure.is_leaving:
                return live
            await live.tenure.has_left.wait()
        if self.closing:
            raise Displaced
        if call_id not in self._locating:
            self._locating[call_id] = asyncio.create_task(self._locate(call_id), context=contextvars.Context())
            self._locating[call_id].add_done_callback(lambda _: self._locating.pop(call_id))
        return await asyncio.shield(self._locating[call_id])

    async def run_in_room(
        self, call_id: UUID, here: Callable[[LiveRoom], Awaitable[T]], question: Callable[[], Json]
    ) -> T:
        """If the room moves meanwhile, it runs again in the new one."""
        while True:
            known = None if self.closing or call_id in self.rooms else self._holders.get(call_id)
            place = known or await self.locate(call_id)
            with contextlib.suppress(Displaced):
                return await (here(place) if isinstance(place, LiveRoom) else self._ask(call_id, place, question()))
            self._holders.pop(call_id, None)
            await asyncio.sleep(0.05)  # for its server to let go of it

    async def adopt_abandoned_calls(self) -> None:
        await asyncio.sleep(ADOPT_AFTER.total_seconds() / 2)
        for call_id in await in_database(abandoned_calls):
            with contextlib.suppress(Refusal):
                await self.locate(call_id)

    async def check_rooms(self) -> None:
        """Renews their leases, and follows their records."""
        rooms = dict(self.rooms)
        terms, endings = await in_database(renew_leases, list(rooms), self.channel) if rooms else ({}, {})
        for call_id, live in rooms.items():
            if terms.get(call_id, live.call.term) != live.call.term:
                live.tenure.give_way()
            elif reason := endings.get(call_id):
                live.end_as_recorded(reason)

    async def close(self) -> None:
        """Leaves each call for the next server to take."""
        self.closing = True
        await asyncio.gather(*self._locating.values(), return_exceptions=True)
        await asyncio.gather(*(live.hand_over() for live in self.rooms.values()))
        await asyncio.sleep(0.2)  # for the last frames and answers to leave

    async def _locate(self, call_id: UUID) -> LiveRoom | str:
        while True:
            call = await in_database(call_with_room, call_id)
            is_anothers = call.server not in ("", self.channel)
            if is_anothers and (call.lease_until > timezone.now() or await self._lease.has_pulse(call.server)):
                self._holders[call_id] = call.server
                asyncio.get_running_loop().call_later(HOLDER_KNOWN_S, self._holders.pop, call_id, None)
                return call.server
            if live := await self._take(call):
                return live

    async def _take(self, call: Call) -> LiveRoom | None:
        def read() -> tuple[Any, ...] | None:
            preferences = VoiceSettings.of(call.account)
            has_hires = wants_providers(preferences) and not call.is_duplex
            hires = Hires.of(preferences, call.language) if has_hires else Hires()
            with transaction.atomic():
                stored = take(call, self.channel)
                return None if stored is None else (preferences, hires, recall(call, stored))

        if (taken := await in_database(read)) is None:
            return None
        live = self.rooms[call.pk] = LiveRoom(call, *taken)
        spawn(self._run(live))
        return live

    async def _run(self, live: LiveRoom) -> None:
        try:
            await live.run()
        finally:
            del self.rooms[live.call.pk]
            live.tenure.has_left.set()

    async def _pulse(self) -> None:
        await self._lease.pulse(self.channel)
        await asyncio.sleep(RENEW_EVERY_S)

    async def _renew_leases(self) -> None:
        with self._lease.renewing():
            await self.check_rooms()
        await asyncio.sleep(RENEW_EVERY_S)

    async def _ask(self, call_id: UUID, holder: str, question: Json) -> Any:
        async def is_lost() -> bool:
            with contextlib.suppress(Error):
                return not await self._lease.has_pulse(holder) and await self.locate(call_id) != holder
            return False

        answer = await self._exchange.ask(holder, {"call": str(call_id), **question}, is_lost)
        if answer is None:
            raise Displaced
        match answer.get("refusal"):
            case None:
                return json.loads(answer["result"])
            case [410, reason, _]:
                raise CallOver(reason)
            case [_, "reconnect", _]:
                raise Displaced
            case refusal:
                raise Refusal(*refusal)

    async def _answer(self, question: Json) -> Json:
        try:
            if not isinstance(live := await self.locate(UUID(question["call"])), LiveRoom):
                raise Displaced
            args, kwargs = json.loads(question["arguments"])
            return {"result": to_json(await self.operations[question["operation"]](live, *args, **kwargs))}
        except Refusal as refusal:
            return {"refusal": refusal.args}
        except Exception:
            log.exception("%s failed", question["operation"])
            return {"refusal": (500, "server_error", "The server ran into an error.")}


switchboard = Switchboard()


def in_room(
    operation: Callable[Concatenate[LiveRoom, P], Awaitable[T]],
) -> Callable[Concatenate[UUID, P], Coroutine[None, None, T]]:
    """Callers give the call's id in place of the room. Arguments may be pydantic models; results are plain JSON."""
    name = f"{operation.__module__}.{operation.__name__}"
    switchboard.operations[name] = validate_call(config={"arbitrary_types_allowed": True})(operation)

    @functools.wraps(operation)
    async def wherever_it_lives(call_id: UUID, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await switchboard.run_in_room(
            call_id,
            lambda live: operation(live, *args, **kwargs),
            lambda: {"operation": name, "arguments": ARGUMENTS.dump_json([args, kwargs], exclude_unset=True)},
        )

    return wherever_it_lives


@in_room
async def end_room(live: LiveRoom, reason: str) -> None:
    await live.end(reason)
