"""Deleting what is older than the admin's setting. The ledger is never touched: a receipt is what stops a replay."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.models import InstanceSettings
from calls.models import Call, Conversation, Dispatch, Entry, PhoneCall, Question, Relay, Ring, TelegramMessage
from calls.privacy.batches import delete_in_batches
from voicehook.celery import app
from voicehook.scrubbing import empty_write_ahead_log

THREADS_AT_ONCE, ROWS_AT_ONCE = 25, 500  # a call or a conversation takes all its rows along


@app.task
def apply_retention() -> None:
    if days := InstanceSettings.current().keep_days:
        forget_before(timezone.now() - timedelta(days=days))
    empty_write_ahead_log()


def forget_before(cutoff: datetime) -> None:
    _forget_calls(cutoff)
    _forget_conversations(cutoff)
    _shorten_journals(cutoff)
    is_to_be_sent = Exists(Dispatch.objects.filter(ring=OuterRef("pk"), due_at__isnull=False))
    for rows in (
        Ring.objects.filter(~is_to_be_sent, created_at__lt=cutoff).exclude(state__in=Ring.OPEN),
        Dispatch.objects.filter(created_at__lt=cutoff, due_at=None, ring=None),
        settled_phone_calls().filter(created_at__lt=cutoff),
        TelegramMessage.objects.filter(created_at__lt=cutoff, is_settled=True),
    ):
        delete_in_batches(rows, ROWS_AT_ONCE)


def settled_phone_calls() -> QuerySet[PhoneCall]:
    """Those that are paid for, and that no limit on dialling counts any more."""
    counted_since = timezone.now() - timedelta(days=1)
    over = PhoneCall.objects.filter(state=PhoneCall.State.ENDED, created_at__lt=counted_since)
    return over.filter(due_at=None, uncharged_seconds=None)


def _forget_calls(cutoff: datetime) -> None:
    still_counts = Q(state=Question.State.OPEN) | Q(answered_at__gte=cutoff)
    has_question = Exists(Question.objects.filter(still_counts, call=OuterRef("pk")))
    delete_in_batches(Call.objects.filter(~has_question, state=Call.State.ENDED, ended_at__lt=cutoff), THREADS_AT_ONCE)


def _forget_conversations(cutoff: datetime) -> None:
    """Children go first, each by its own age."""
    has_child = Exists(Conversation.objects.filter(parent=OuterRef("pk")))
    old = Conversation.objects.filter(~has_child, ended_at__lt=cutoff, last_activity_at__lt=cutoff, callback=None)
    delete_in_batches(old, THREADS_AT_ONCE)


def _shorten_journals(cutoff: datetime) -> None:
    """Of conversations that go on. One whose result is still owed stays whole."""
    on_their_way = Relay.objects.filter(
        Q(reason__in=[Relay.Reason.QUEUED, Relay.Reason.HELD]) | Q(state=Relay.State.PENDING),
        conversation__ended_at=None,
    )
    unowed = Q(conversation__isnull=False, conversation__callback=None)
    closed = Question.objects.filter(unowed, asked_at__lt=cutoff).exclude(state=Question.State.OPEN)
    for rows in (
        Entry.objects.filter(unowed, at__lt=cutoff).exclude(Exists(on_their_way.filter(pk=OuterRef("relay")))),
        Relay.objects.filter(unowed, queued_at__lt=cutoff).exclude(Exists(on_their_way.filter(pk=OuterRef("pk")))),
        closed.filter(relay=None).exclude(answered_at__gte=cutoff),
    ):
        delete_in_batches(rows, ROWS_AT_ONCE)
    has_reply = Exists(Entry.objects.filter(conversation=OuterRef("pk"), role=Entry.Role.ASSISTANT))
    Conversation.objects.filter(~has_reply).exclude(newest_line="").update(newest_line="")
