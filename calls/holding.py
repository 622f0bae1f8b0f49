"""Which server holds a call, as its row has it.

Each time that a server takes a call, a new term begins. Only the newest term may write, so a server that has been
displaced without knowing it changes nothing.
"""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone
from pydantic import TypeAdapter

from accounts.models import Mode
from billing.models import Reservation
from billing.tabs import Total, close_lost_tabs
from calls.actions import ROOM_LEASE, end_calls
from calls.endings import CallOver, message_for
from calls.models import Call, Memory
from voicehook.refusal import Refusal

READABLE_AFTER_END = timedelta(minutes=5)  # for operators to collect what waits for them
ADOPT_AFTER = timedelta(seconds=10)


class Displaced(Refusal):
    def __init__(self) -> None:
        super().__init__(503, "reconnect", message_for("reconnect"))


def call_with_room(call_id: UUID) -> Call:
    """Refuses if no server has a room for it, or should have."""
    call = Call.objects.select_related("account").filter(pk=call_id).first()
    if call is None:
        raise CallOver("deleted")
    if call.state == Call.State.LIVE:
        return call
    if call.ended_at and call.ended_at + READABLE_AFTER_END > timezone.now():
        if call.memories.exists() and call.sessions.exists():
            return call
    elif call.state != Call.State.ENDED and call.lease_until > timezone.now():
        raise Refusal(409, "no_human", "Nobody is in the call yet. Try again in a few seconds.")
    raise CallOver(call.reason or "never_connected")


@transaction.atomic
def take(call: Call, server: str) -> dict[str, str] | None:
    """Returns what its room remembers, or nothing if another server has taken it or renewed its lease meanwhile."""
    row, is_first = Call.objects.filter(pk=call.pk), call.term == 0 and call.server == server
    free = row.filter(Q(server__in=["", server]) | Q(lease_until__lte=timezone.now()), term=call.term)
    if not free.update(server=server, term=F("term") + 1, lease_until=timezone.now() + ROOM_LEASE):
        return None
    if not (is_first or call.revivable):
        end_calls(row, "server_lost")
    call.refresh_from_db(fields=["server", "term", "state", "reason", "ended_at"])
    return dict(call.memories.values_list("key", "value"))


def confirm_term(call: Call, *, releases: bool) -> None:
    """The last step of every transaction of a room, which it undoes if the term is over."""
    now = timezone.now()
    lease = {"server": "", "lease_until": now} if releases else {"lease_until": now + ROOM_LEASE}
    if not Call.objects.filter(pk=call.pk, term=call.term).update(**lease):
        raise Displaced


def terms_and_endings(call_ids: Sequence[UUID]) -> tuple[dict[UUID, int], dict[UUID, str]]:
    """The term of each call, and the reason of each that the record says is over."""
    rows = list(Call.objects.filter(pk__in=call_ids).values_list("pk", "term", "reason"))
    reasons = dict.fromkeys(call_ids, "deleted") | {pk: reason for pk, _, reason in rows}
    return {pk: term for pk, term, _ in rows}, {pk: reason for pk, reason in reasons.items() if reason}


def renew_leases(call_ids: Sequence[UUID], server: str) -> tuple[dict[UUID, int], dict[UUID, str]]:
    Call.objects.filter(pk__in=call_ids, server=server).update(lease_until=timezone.now() + ROOM_LEASE)
    return terms_and_endings(call_ids)


def abandoned_calls() -> list[UUID]:
    """Those that nobody has come back to. They too must hand on their last words, and end."""
    lapsed = Call.objects.filter(state=Call.State.LIVE, lease_until__lt=timezone.now() - ADOPT_AFTER)
    return list(lapsed.values_list("pk", flat=True))


def close_tabs_of_lost_rooms() -> None:
    """A call that ends while no server has it may never be revived, and what it holds would block its account."""
    lost = Memory.objects.filter(
        key="usage", call__state=Call.State.ENDED, call__lease_until__lt=timezone.now() - ADOPT_AFTER
    )
    usages = {usage.call.origin: usage for usage in lost.exclude(call__mode=Mode.LIVE).select_related("call")}
    for origin in set(Reservation.objects.filter(origin__in=usages).values_list("origin", flat=True)):
        totals = TypeAdapter(list[Total]).validate_json(usages[origin].value)
        close_lost_tabs(usages[origin].call.account_id, origin, totals)


def forget_ended_rooms() -> None:
    Memory.objects.filter(call__ended_at__lt=timezone.now() - READABLE_AFTER_END).delete()
