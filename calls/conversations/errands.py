"""The changes that a room asks for in its owner's conversations."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from calls.conversations import callbacks, journal, questions, relays, roster
from calls.models import Call, Conversation, Entry
from calls.room import effects
from calls.room.decision import Answer
from voicehook.refusal import Refusal


def attempt(call: Call, errand: effects.Errand) -> Refusal | None:
    try:
        _run(call, errand)
    except Refusal as refusal:
        return refusal
    except Conversation.DoesNotExist:
        return Refusal(404, "unknown_session", "That conversation has been deleted.")
    return None


def relay_key(call_id: UUID, turn_id: str) -> str:
    return f"call {call_id} {turn_id}"


@transaction.atomic
def _run(call: Call, errand: effects.Errand) -> None:
    match errand:
        case effects.HandOver():
            _hand_over(call, errand)
        case effects.AnswerQuestion(asked, answer):
            question = questions.own_question(call.account_id, UUID(asked.id))
            questions.answer_stored(question, answer, call.account.name, call_id=call.pk)
        case effects.TurnedTo(conversation_id):
            _note(conversation_id, Entry(key=f"call {call.pk}", role=Entry.Role.CALL, call=call))
        case effects.OweCallback(conversation_id):
            conversation = roster.locked(UUID(conversation_id))
            callbacks.owe(conversation)
            callbacks.review(conversation)  # it may have finished this very moment
        case effects.ResultHeard(conversation_id):
            callbacks.settle(UUID(conversation_id))


def _hand_over(call: Call, words: effects.HandOver) -> None:
    to, key = words.destination, relay_key(call.pk, words.key)
    if words.unsent:
        if to.conversation:
            _note(to.conversation, Entry(key=key, role=Entry.Role.USER, text=words.text, call=call, unsent=True))
    elif to.question:
        question = questions.own_question(call.account_id, UUID(to.question))
        answer = Answer.in_words(words.text, tuple(question.options))
        questions.answer_stored(question, answer, call.account.name, key=key, call_id=call.pk)
    elif to.conversation and not relays.sent_under(conversation := roster.locked(UUID(to.conversation)), key):
        # They were not spoken to any question, though one may have come up meanwhile.
        relays.queue(conversation, words.text, route=to.route, key=key, call_id=call.pk)


def _note(conversation_id: str, entry: Entry) -> None:
    conversation, entry.at = roster.locked(UUID(conversation_id)), timezone.now()
    journal.append(conversation, [entry])
    roster.save(conversation)
