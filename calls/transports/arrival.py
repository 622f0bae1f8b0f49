"""With several servers, a call's socket may reach one that neither admitted the call nor holds its room."""

import asyncio
import contextlib
import secrets

from django.db.models import QuerySet
from django.utils import timezone
from redis import RedisError

from accounts.keys import digest
from accounts.models import VoiceSettings
from calls.actions import TICKET_LIFETIME, end_calls
from calls.admission import require_capacity
from calls.models import Call, Ticket
from calls.runtime.engines import load_for
from calls.runtime.languages import downloads_for_call
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room, owner_identity, switchboard
from calls.transports.browser import BrowserSocket
from calls.transports.frames import Frames
from calls.transports.trunk import LOST, trunk_end
from voicehook.background import first_of, spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal


async def take_call(frames: Frames, call_id: str, key: str) -> None:
    try:
        await BrowserSocket(frames, *await switchboard.connect(call_id, key)).run()
    except Refusal as refusal:
        await frames.end(refusal.reason, refusal.detail, 1008)


async def take_call_on_any_server(frames: Frames, call_id: str, key: str) -> None:
    ticket = await prepare_for(call_id, key)
    is_running = ticket and ticket.call.state != Call.State.RESERVED
    if ticket and is_running and not isinstance(await switchboard.locate(ticket.call_id), LiveRoom):
        try:
            if not await _bring_room_here(ticket) and await _carry_to_room(frames, ticket, key):
                return
        except RedisError:
            await frames.close(LOST)
            return
    await take_call(frames, call_id, key)


async def prepare_for(call_id: str, key: str) -> Ticket | None:
    """A call that this ticket would start on this server is ended if it cannot. Returns the ticket, if it is good."""
    ticket = await in_database(_good_ticket, call_id, key)
    if ticket and ticket.call.state == Call.State.RESERVED:
        try:
            await _prepare_to_hold(ticket)
        except Refusal as refusal:
            reason = "server_full" if refusal.reason == "busy" else refusal.reason  # a record's `busy` is a telephone's
            await in_database(end_calls, _reserved(ticket), reason)
            raise
    return ticket


def _good_ticket(call_id: str, key: str) -> Ticket | None:
    """Redeeming says what is wrong with any other."""
    good = Ticket.objects.select_related("call__account").filter(used=False, expires_at__gt=timezone.now())
    ticket = good.exclude(call__state=Call.State.ENDED).filter(digest=digest(key)).first()
    return ticket if ticket and str(ticket.call_id) == call_id else None


async def _prepare_to_hold(ticket: Ticket) -> None:
    """A room needs space and models. The ticket outlasts a download."""
    call = ticket.call

    def admit() -> VoiceSettings:
        require_capacity(Call.objects.filter(state=Call.State.LIVE), needs_models=not call.is_duplex)
        return VoiceSettings.of(call.account)

    def prolong() -> None:
        until = timezone.now() + TICKET_LIFETIME
        _reserved(ticket).update(lease_until=until)
        Ticket.objects.filter(pk=ticket.pk).update(expires_at=until)

    async def keep_ticket() -> None:
        while True:
            await asyncio.sleep(1)
            await in_database(prolong)

    async def load() -> None:
        await asyncio.gather(*map(asyncio.wrap_future, downloads_for_call(preferences, call.language)))
        await load_for(call.language, preferences)

    preferences = await in_database(admit)
    if not call.is_duplex:
        await first_of(load(), keep_ticket())


def _reserved(ticket: Ticket) -> QuerySet[Call]:
    return Call.objects.filter(pk=ticket.call_id, state=Call.State.RESERVED)


async def _bring_room_here(ticket: Ticket) -> bool:
    """For an owner who is alone in the call, whose audio then need not cross Redis."""
    if ticket.guest_name or not ticket.call.revivable:
        return False
    try:
        await _prepare_to_hold(ticket)
    except Refusal:
        return False
    is_free = await _let_go_unless_shared(ticket.call_id)
    return is_free and isinstance(await switchboard.locate(ticket.call_id), LiveRoom)


@in_room
async def _let_go_unless_shared(live: LiveRoom) -> bool:
    if live.lines.keys() - {owner_identity(live.call)}:
        return False
    for earlier in list(live.lines.values()):
        live.disconnect(earlier, "replaced")  # or it would be told to connect again, and take the call back
    await live.hand_over()
    return True


async def _carry_to_room(frames: Frames, ticket: Ticket, key: str) -> bool:
    """False if the room has come here meanwhile."""
    name = secrets.token_hex(16)
    async with trunk_end(name, at_room=False) as trunk:
        if is_elsewhere := await _answer_trunk(ticket.call_id, name, key, switchboard.channel):
            await trunk.extend_to(frames)
    return is_elsewhere


@in_room
async def _answer_trunk(live: LiveRoom, name: str, key: str, caller: str) -> bool:
    if caller == switchboard.channel:
        return False
    opened = contextlib.AsyncExitStack()
    trunk = await opened.enter_async_context(trunk_end(name, at_room=True))

    async def serve() -> None:
        with contextlib.suppress(RedisError):  # the line counts as dropped
            async with opened:
                await first_of(take_call(Frames(trunk.receive, trunk.transmit), str(live.call.pk), key), trunk.beat())

    spawn(serve())
    return True
