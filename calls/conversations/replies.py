"""A person's words to a conversation, from whichever surface."""

from typing import Literal
from uuid import UUID

from django.db import transaction

from calls.conversations import questions, relays, roster
from calls.models import Conversation, Question, Relay
from calls.room.decision import Answer
from voicehook.bridgectl.wire import Route
from voicehook.refusal import Refusal


@transaction.atomic
def send_words(
    conversation: Conversation,
    text: str,
    *,
    route: Route = "deliver",
    key: str = "",
    answers: UUID | Literal["any"] | None = "any",
) -> Relay:
    """The words answer the question that they were written for, or `any` that waits. They never settle a permission.

    Words that come again under the same `key` are not sent again.
    """
    conversation = roster.locked(conversation.pk)
    roster.require_main(conversation)
    key = key and f"said {key}"  # with a space, which no machine's key has
    if earlier := relays.sent_under(conversation, key):
        return earlier
    if route == "deliver" and answers and (question := _question(conversation, answers)):
        answer = Answer.in_words(text, tuple(question.options))
        questions.answer_stored(question, answer, conversation.account.name, key=key)
        return question.relay
    return relays.queue(conversation, text, route=route, key=key)


def _question(conversation: Conversation, which: UUID | Literal["any"]) -> Question | None:
    decisions = conversation.questions.filter(kind=Question.Kind.DECISION)
    if which == "any":
        return decisions.filter(state=Question.State.OPEN, answerable=True).first()
    if found := decisions.filter(pk=which).first():
        return found
    raise Refusal(404, "no_question", "That conversation has no question with that id which words can answer.")
