"""What waits for a person: open questions, and results that they are owed."""

from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from calls.models import Callback, Cause, Question, Ring

STALE_AFTER = timedelta(days=1)  # older things wait as text


def unrung_questions() -> QuerySet[Question]:
    return Question.objects.filter(state=Question.State.OPEN, cause=None, asked_at__gt=timezone.now() - STALE_AFTER)


def unrung_callbacks() -> QuerySet[Callback]:
    rung = Cause.objects.filter(conversation=OuterRef("pk"), since=OuterRef("due_at"))
    return Callback.objects.filter(~Exists(rung), due_at__gt=timezone.now() - STALE_AFTER)


def accounts_with_unrung() -> set[int]:
    return {
        *unrung_questions().values_list("account", flat=True),
        *unrung_callbacks().values_list("conversation__account", flat=True),
    }


def unrung(account_id: int) -> list[Cause]:
    """Not saved."""
    questions = unrung_questions().filter(account=account_id)
    results = unrung_callbacks().filter(conversation__account=account_id).values_list("pk", "due_at")
    return [
        *(Cause(question=question, since=question.asked_at) for question in questions),
        *(Cause(conversation_id=conversation_id, since=due_at) for conversation_id, due_at in results if due_at),
    ]


def standing(ring: Ring) -> QuerySet[Cause]:
    """Those that still wait."""
    return ring.causes.filter(Q(question__state=Question.State.OPEN) | Q(conversation__callback__due_at=F("since")))


def kind_of(cause: Cause) -> Ring.Kind:
    if cause.question is None:
        return Ring.Kind.DONE
    return Ring.Kind.PERMISSION if cause.question.kind == Question.Kind.PERMISSION else Ring.Kind.QUESTION


def consume_callbacks(ring: Ring) -> None:
    """The results stay in their conversations, as text."""
    Callback.objects.filter(conversation__causes__ring=ring, conversation__causes__since=F("due_at")).delete()
