"""The life of a ring.

    ringing ⇄ claimed → accepted
       └→ declined, missed, settled, silenced

`review` brings an account's ring into line with the database, whatever prompted it. Every change takes the account's
lock, and commits together with its causes and its dispatches.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts.models import Account, InstanceSettings
from calls.actions import require_grant, slot_taken
from calls.models import Call, Cause, Dispatch, Ring
from calls.rings import attention, causes, dispatches, holds, jobs
from calls.rings.shapes import tell_of_ring
from calls.rings.signals import ring_ended, ring_started
from voicehook import news
from voicehook.refusal import Refusal

State, Kind, Outcome = Ring.State, Ring.Kind, Dispatch.Outcome

FAIR_CHANCE = timedelta(seconds=8)  # to pick up. With less left, a new cause waits for the next ring
LIMITS_SPAN = timedelta(minutes=10)
MOST_OF_A_KIND = 20


def lock(account_id: int) -> Account | None:
    return Account.objects.select_for_update(no_key=True).filter(pk=account_id).first()


def open_ring(account_id: int) -> Ring | None:
    return Ring.objects.filter(account=account_id, state__in=Ring.OPEN).first()


@transaction.atomic
def review(account_id: int) -> Ring | None:
    """Returns the ring that is open afterwards."""
    if (account := lock(account_id)) is None:
        return None
    if ring := open_ring(account_id):
        _advance(account, ring)
    waiting = causes.unrung(account_id)
    if ring and ring.state in Ring.OPEN:
        if waiting and _has_room(ring):
            _attach(ring, waiting)
            tell_of_ring(ring)
            if ring.expires_at is None:
                dispatches.try_afresh(ring)
        return ring
    if not waiting:
        return None
    if hold := holds.on_new_ring(account):
        if hold.until:
            jobs.review(account_id, hold.until)
        return None
    ring = account.rings.create(kind=causes.kind_of(waiting[0]), **attention.head_starts(account_id, waiting))
    _attach(ring, waiting)
    return _start(ring)


def own_ring(account_id: int, ring_id: UUID) -> Ring:
    ring = review(account_id)
    if ring and ring.pk == ring_id:
        return ring
    raise Refusal(404, "no_ring", "That ring is over. What it was for waits on the home page.")


@transaction.atomic
def ring_on_request(account: Account, kind: Ring.Kind = Kind.REQUESTED) -> Ring:
    """The person's own wish, which no switch, quiet hours or cool-down holds back. A ring that is open serves."""
    require_grant(account)
    ring = review(account.pk)
    if account.calls.filter(state__in=Call.IN_SLOT).exists():
        raise slot_taken()
    if ring and ring.expires_at:
        return ring
    if ring:  # it has reached nobody yet, and will be back
        _end(ring, State.SILENCED)
    ring = _new_at_once(account, kind=kind)
    _expire_at(ring, ring.created_at + _ring_time())
    return _start(ring)


@transaction.atomic
def notify(account: Account, title: str, text: str) -> Ring:
    lock(account.pk)
    return _start(_new_at_once(account, kind=Kind.NOTICE, state=State.NOTED, title=title, text=text))


@transaction.atomic
def keep_open(account_id: int, ring_id: UUID) -> Ring:
    """For the moments in which a call is made ready. Were it missed just then, the call would lack its result."""
    ring = own_ring(account_id, ring_id)
    prolong(ring)
    return ring


@transaction.atomic
def claim(ring: Ring, call: Call) -> None:
    """For a call that has the account's one slot. Its first socket commits the claim; its end releases it."""
    lock(ring.account_id)
    if Ring.objects.filter(pk=ring.pk, state__in=Ring.OPEN).update(state=State.CLAIMED, call=call):
        ring.refresh_from_db()
        _attach(ring, causes.unrung(ring.account_id))  # the call opens with all of it
        tell_of_ring(ring)


@transaction.atomic
def decline(account_id: int, ring_id: UUID) -> Ring:
    ring = own_ring(account_id, ring_id)
    if ring.state == State.CLAIMED:
        raise Refusal(409, "call_active", "That ring is being picked up on another device.")
    _end(ring, State.DECLINED)
    return ring


@transaction.atomic
def record(ring: Ring, route: str, outcome: Dispatch.Outcome, *, target: str = "", detail: str = "") -> None:
    """What became of a ring on a route that does its own sending. A later outcome replaces an earlier one."""
    lock(ring.account_id)
    ring.dispatches.update_or_create(route=route, target=target, defaults={"outcome": outcome, "detail": detail[:200]})
    note_outcome(ring, outcome)


@transaction.atomic
def note_outcome(ring: Ring, outcome: str) -> None:
    """The first route that reaches the person starts the ring's time."""
    lock(ring.account_id)
    unreached = Ring.objects.filter(pk=ring.pk, state__in=Ring.OPEN, expires_at=None)
    if outcome == Outcome.SENT and unreached.exists():
        _expire_at(ring, max(timezone.now(), ring.pushes_at) + _ring_time())
    news.publish(ring.account_id, "ring_routes", ringId=ring.pk)


def _advance(account: Account, ring: Ring) -> None:
    now = timezone.now()
    if ring.state == State.CLAIMED:
        if ring.call and ring.call.started_at:
            return _end(ring, State.ACCEPTED)
        if ring.call and ring.call.state == Call.State.RESERVED:
            return None
        _release(ring)
    if ring.has_causes and not causes.standing(ring).exists():
        return _end(ring, State.SETTLED)
    if (ring.expires_at or ring.created_at + causes.STALE_AFTER) <= now:
        return _end(ring, State.MISSED)
    hold = holds.on_ringing(account) if ring.has_causes else holds.on_picking_up(account)
    is_being_claimed = hold and account.calls.filter(state=Call.State.RESERVED, rung=True).exists()
    return _end(ring, State.SILENCED) if hold and not is_being_claimed else None


def _release(ring: Ring) -> None:
    ring.state, ring.call = State.RINGING, None
    ring.save(update_fields=["state", "call"])
    prolong(ring)
    tell_of_ring(ring)


def prolong(ring: Ring, at_least: timedelta = 2 * FAIR_CHANCE) -> None:
    if ring.expires_at and ring.expires_at < (later := timezone.now() + at_least):
        _expire_at(ring, later)


def _has_room(ring: Ring) -> bool:
    return ring.has_causes and (ring.expires_at is None or ring.expires_at - timezone.now() > FAIR_CHANCE)


def _attach(ring: Ring, waiting: Sequence[Cause]) -> None:
    for cause in waiting:
        cause.ring = ring
    Cause.objects.bulk_create(waiting)


def _new_at_once(account: Account, **fields: object) -> Ring:
    now = timezone.now()
    if account.rings.filter(kind=fields["kind"], created_at__gt=now - LIMITS_SPAN).count() >= MOST_OF_A_KIND:
        raise Refusal(429, "rate_limited", f"That is possible {MOST_OF_A_KIND} times in ten minutes. Try again later.")
    return account.rings.create(sounds_at=now, pushes_at=now, **fields)


def _ring_time() -> timedelta:
    return timedelta(seconds=InstanceSettings.current().ring_seconds)


def _expire_at(ring: Ring, moment: datetime) -> None:
    ring.expires_at = moment
    ring.save(update_fields=["expires_at"])
    jobs.review(ring.account_id, moment)


def _start(ring: Ring) -> Ring:
    tell_of_ring(ring)
    dispatches.announce(ring)
    ring_started.send(Ring, ring=ring)
    return ring


def _end(ring: Ring, state: Ring.State) -> None:
    ring.state, ring.ended_at = state, timezone.now()
    ring.save(update_fields=["state", "ended_at"])
    tell_of_ring(ring)
    dispatches.announce_end(ring)
    if state in (State.MISSED, State.SILENCED) and ring.expires_at is None:
        ring.causes.filter(since__gt=ring.ended_at - causes.STALE_AFTER).delete()  # unknown to all, so they ring again
    if state in (State.MISSED, State.DECLINED):
        causes.consume_callbacks(ring)
    ring_ended.send(Ring, ring=ring)
