"""What was under way when a backup was taken may have happened since. After a restore, none of it happens again.

Rows are changed in bulk and so without signals, which would tell webhooks and Telegram of it.
"""

from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from billing.models import Reservation
from calls.models import (
    Call,
    Callback,
    Cause,
    Dictation,
    Dispatch,
    File,
    Memory,
    PhoneCall,
    Question,
    Relay,
    Ring,
    TelegramMessage,
    Ticket,
)
from calls.rings import causes

REASON = "restored"
CARRIER_ASKED_WITHIN = timedelta(hours=1)


def stop_work_in_flight(taken_at: datetime) -> None:
    _end_calls(taken_at)
    _end_phone_calls(taken_at)
    _silence_rings(taken_at)
    Relay.objects.filter(Relay.ON_ITS_WAY).update(
        state=Relay.State.RETAINED,
        reason=Relay.Reason.DUPLICATE_RISK,
        outcome="unknown",
        evidence="The server was restored from a backup.",
    )
    TelegramMessage.objects.filter(message_id=None).delete()
    # They would lapse and latch their accounts. Reports stay: each is charged once, whenever it is settled.
    Reservation.objects.filter(lapses_at__gt=taken_at).delete()


def _end_calls(taken_at: datetime) -> None:
    Call.objects.exclude(state=Call.State.ENDED).update(state=Call.State.ENDED, reason=REASON, ended_at=taken_at)
    File.objects.filter(is_card=False).only("pk").delete()
    for short_lived in (Ticket, Dictation, Memory):
        short_lived.objects.all().delete()


def _end_phone_calls(taken_at: datetime) -> None:
    """After a fresh backup, as in a move, the carrier is still asked what a dialled one cost. That is charged once."""
    unended = PhoneCall.objects.exclude(state=PhoneCall.State.ENDED)
    Question.objects.filter(phone_call__in=unended, state=Question.State.OPEN).update(state=Question.State.DELETED)
    unended.update(state=PhoneCall.State.ENDED, reason=REASON, brief=None)
    is_fresh = taken_at > timezone.now() - CARRIER_ASKED_WITHIN
    PhoneCall.objects.filter(Q(dialled_at=None) if is_fresh else Q()).update(due_at=None)


def _silence_rings(taken_at: datetime) -> None:
    """Questions and results go on waiting, as text."""
    over = {"state": Ring.State.SILENCED, "ended_at": taken_at}
    Ring.objects.filter(state__in=Ring.OPEN).update(**over)
    Dispatch.objects.filter(Q(outcome=Dispatch.Outcome.PENDING) | Q(due_at__isnull=False)).update(
        outcome=Dispatch.Outcome.SUPPRESSED, detail="ring_over", due_at=None
    )
    if taken_at < timezone.now() - causes.STALE_AFTER:  # those tasks are long done, and would all ring now
        Callback.objects.filter(due_at=None).update(due_at=taken_at)
    for account_id in causes.accounts_with_unrung():
        if waiting := causes.unrung(account_id):
            times = {"sounds_at": taken_at, "pushes_at": taken_at}
            ring = Ring.objects.create(account_id=account_id, kind=causes.kind_of(waiting[0]), **times, **over)
            for cause in waiting:
                cause.ring = ring
            Cause.objects.bulk_create(waiting)
