"""A person's words to a conversation, from whichever surface."""

from django.db import transaction

from calls.conversations import questions, relays, roster
from calls.models import Conversation, Question, Relay
from calls.room.decision import Answer
from voicehook.bridgectl.wire import Route


@transaction.atomic
def send_words(conversation: Conversation, text: str, *, route: Route = "deliver", key: str = "") -> Relay:
    """If the agent waits on a question, the words answer it. They never settle a permission.

    Words that come again under the same `key` are not sent again.
    """
    conversation = roster.locked(conversation.pk)
    roster.require_main(conversation)
    key = key and f"said {key}"  # with a space, which no machine's key has
    if earlier := relays.sent_under(conversation, key):
        return earlier
    asked = conversation.questions.filter(state=Question.State.OPEN, kind=Question.Kind.DECISION, answerable=True)
    if route == "deliver" and (question := asked.first()):
        answer = Answer.in_words(text, tuple(question.options))
        questions.answer_stored(question, answer, conversation.account.name, key=key)
        return question.relay
    return relays.queue(conversation, text, route=route, key=key)
