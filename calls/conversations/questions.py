"""Questions as they are stored. While a call lasts, its room decides and the record follows."""

from datetime import UTC, datetime

from django.utils import timezone

from accounts.models import Account
from calls.models import Call, Question
from calls.room.decision import Answer, Decision
from calls.room.packets import Json
from voicehook.refusal import Refusal


def _answer_fields(answer: Answer, by: str, at: datetime) -> Json:
    fields = {"verdict": answer.verdict, "option": answer.option, "answer": answer.text or ""}
    return {**fields, "state": Question.State.DECIDED, "answered_by": by, "answered_at": at}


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
    call.questions.update_or_create(key=decision.id, defaults=fields)


def answer_after_call(account: Account, question: Question, answer: Answer) -> None:
    fields = _answer_fields(answer.fitted_to(tuple(question.options), question.recommend), account.name, timezone.now())
    if not Question.objects.filter(pk=question.pk, state=Question.State.OPEN).update(**fields):
        raise Refusal(409, "already_decided", "That question has been answered already.")
