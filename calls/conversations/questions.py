"""Questions as they are stored. The first answer counts.

While an operator's call lasts, its room decides and the record follows. For any other question, the record decides.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from calls.conversations import relays, roster
from calls.conversations.shapes import tell_of_question
from calls.conversations.signals import question_asked, question_closed
from calls.models import Call, Conversation, Question
from calls.room.decision import Answer, Decision
from calls.room.packets import Json
from voicehook.bridgectl import wire
from voicehook.refusal import Refusal

State, Kind = Question.State, Question.Kind


def waiting(account_id: int) -> QuerySet[Question]:
    """Oldest first."""
    return Question.objects.filter(account=account_id, state=State.OPEN)


def own_question(account_id: int, question_id: UUID) -> Question:
    if found := Question.objects.filter(account=account_id, pk=question_id).first():
        return found
    raise Refusal(404, "no_question", "You have no question with that id.")


def announce(question: Question, *, is_new: bool = False) -> None:
    """Follows every change to a question's row."""
    tell_of_question(question)
    if question.state != State.OPEN:
        question_closed.send(Question, question=question)
    elif is_new:
        question_asked.send(Question, question=question)


@transaction.atomic
def withdraw(one: QuerySet[Question]) -> None:
    """Unless it has been answered first."""
    if one.filter(state=State.OPEN).update(state=State.DELETED):
        announce(one.get())


def keep_decision(call: Call, decision: Decision) -> None:
    fields = {
        "account_id": call.account_id,
        "number": decision.number,
        "asker": decision.owner,
        "asker_label": decision.label,
        "text": decision.question,
        "options": list(decision.options),
        "recommend": decision.recommend,
        "context": decision.context,
        "asked_at": datetime.fromtimestamp(decision.at, UTC),
        "state": decision.state,
    }
    if decision.answer and decision.decided_at:
        fields |= _answer_fields(decision.answer, decision.by, datetime.fromtimestamp(decision.decided_at, UTC))
    question, is_new = call.questions.update_or_create(key=decision.id, defaults=fields)
    announce(question, is_new=is_new)


def keep_asks(conversation: Conversation, asks: Sequence[wire.Ask]) -> None:
    """To a locked conversation. A question that has been closed never opens again."""
    keys = [ask.key for ask in asks]
    for gone in conversation.questions.filter(state=State.OPEN).exclude(key__in=keys):
        gone.state = State.DELETED
        gone.save(update_fields=["state"])
        announce(gone)
    for ask in asks:
        fields = ask.model_dump(include={"kind", "text", "tool", "context", "answerable"}) | {
            "account_id": conversation.account_id,
            "asker_label": conversation.name[:64],
            "options": [option.text for option in ask.options],
            "descriptions": [option.description for option in ask.options],
            "recommend": next((place for place, option in enumerate(ask.options) if option.recommended), None),
            "asked_at": timezone.now(),
        }
        question, is_new = conversation.questions.get_or_create(key=ask.key, defaults=fields)
        if is_new or (question.state == State.OPEN and question.answerable != ask.answerable):
            question.answerable = ask.answerable
            question.save(update_fields=["answerable"])
            announce(question, is_new=is_new)


def answer_stored(question: Question, answer: Answer, by: str, *, key: str = "", call_id: UUID | None = None) -> None:
    if question.kind == Kind.PERMISSION and answer.verdict not in ("yes", "no"):
        raise Refusal(422, "invalid", "A permission takes a yes or a no.")
    fields = _answer_fields(answer.fitted_to(tuple(question.options), question.recommend), by, timezone.now())
    _close(question, fields, key, call_id)


def leave_to_terminal(question: Question, by: str) -> None:
    _close(question, {"state": State.DECIDED, "verdict": "ask", "answered_by": by, "answered_at": timezone.now()})


@transaction.atomic
def _close(question: Question, fields: Json, key: str = "", call_id: UUID | None = None) -> None:
    conversation = roster.locked(question.conversation_id) if question.conversation_id else None
    is_first = Question.objects.filter(pk=question.pk, state=State.OPEN, answerable=True).update(**fields)
    question.refresh_from_db()
    if not is_first:
        raise _too_late(question)
    announce(question)
    if conversation:
        relays.queue(conversation, question.chosen, key=key, question=question, call_id=call_id)


def _too_late(question: Question) -> Refusal:
    if question.state == State.DECIDED:
        return Refusal(409, "already_decided", "That question has been answered already.")
    if question.state == State.OPEN:
        return Refusal(409, "question_unanswerable", "That question can be answered only in its terminal.")
    return Refusal(404, "no_question", "That is no longer waiting. It was taken back, or answered in its terminal.")


def _answer_fields(answer: Answer, by: str, at: datetime) -> Json:
    fields = {"verdict": answer.verdict, "option": answer.option, "answer": answer.text or ""}
    return {**fields, "state": State.DECIDED, "answered_by": by, "answered_at": at}
