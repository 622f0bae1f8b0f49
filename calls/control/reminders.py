"""The latest stop of each account, for a desktop that polls `brief`. A restart may forget it."""

from uuid import UUID, uuid4

from django.core.cache import cache
from django.db import transaction
from django.dispatch import receiver

from accounts.models import Switches
from calls.control import documents
from calls.conversations import roster
from calls.conversations.signals import question_asked, switch_flipped, turn_finished
from calls.models import Conversation, Question
from voicehook.bridgectl.protocol import Json


def latest(account_id: int, live: list[Conversation]) -> Json:
    conversation_id, reminder = cache.get(_key(account_id), (None, None))
    return {"desktop_reminder": reminder} if any(each.pk == conversation_id for each in live) else {}


@receiver(turn_finished)
def _finished(conversation: Conversation, **_: object) -> None:
    _remember(conversation.account_id, conversation.pk)


@receiver(question_asked)
def _asked(question: Question, **_: object) -> None:
    if question.conversation_id:
        _remember(question.account_id, question.conversation_id)


@receiver(switch_flipped)
def _flipped(account_id: int, name: str, **_: object) -> None:
    if name == "duty":
        transaction.on_commit(lambda: cache.delete(_key(account_id)), robust=True)


def _remember(account_id: int, conversation_id: UUID) -> None:
    def keep() -> None:
        if Switches.of(account_id).duty and (stopped := roster.live(account_id).filter(pk=conversation_id).first()):
            reminder = {"id": uuid4().hex, "row": documents.roster_row(stopped)}
            cache.set(_key(account_id), (conversation_id, reminder), timeout=None)

    transaction.on_commit(keep, robust=True)


def _key(account_id: int) -> str:
    return f"reminder:{account_id}"
