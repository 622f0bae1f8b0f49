"""What was under way when a backup was taken may have happened since. After a restore, none of it happens again.

Rows are changed in bulk and so without signals, which would tell webhooks and Telegram of it.
"""

from datetime import datetime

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
    Relay,
    Ring,
    TelegramBot,
    TelegramMessage,
    Ticket,
)
from calls.rings import causes

REASON = "restored"


def stop_work_in_flight(taken_at: datetime) -> None:
    _end_calls(taken_at)
    _silence_rings(taken_at)
    on_their_way = Relay.objects.filter(Q(reason=Relay.Reason.QUEUED) | Q(state=Relay.State.PENDING))
    on_their_way.update(
        state=Relay.State.RETAINED,
        reason=Relay.Reason.DUPLICATE_RISK,
        outcome="unknown",
        evidence="The server was restored from a backup.",
    )
    TelegramMessage.objects.filter(message_id=None).delete()
    TelegramBot.objects.update(server="", lease_until=taken_at)
    # They would lapse and latch their accounts. Reports stay: each is charged once, whenever it is settled.
    Reservation.objects.filter(lapses_at__gt=taken_at).delete()


def _end_calls(taken_at: datetime) -> None:
    Call.objects.exclude(state=Call.State.ENDED).update(state=Call.State.ENDED, reason=REASON, ended_at=taken_at)
    File.objects.filter(is_card=False).only("pk").delete()
    Ticket.objects.all().delete()
    Dictation.objects.all().delete()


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
