"""When the result of a task that was given by voice is owed, and when it falls due."""

from uuid import UUID

from django.utils import timezone

from calls.conversations.signals import callback_due
from calls.models import Callback, Conversation, Relay


def owe(conversation: Conversation) -> None:
    Callback.objects.update_or_create(conversation=conversation, defaults={"due_at": None})


def review(conversation: Conversation) -> None:
    """Follows the end of a turn, and words that will start none."""
    if not _has_more_to_do(conversation):
        fall_due(conversation)


def fall_due(conversation: Conversation) -> None:
    if Callback.objects.filter(pk=conversation.pk, due_at=None).update(due_at=timezone.now()):
        callback_due.send(Conversation, conversation=conversation)


def settle(conversation_id: UUID) -> None:
    """Its result has been heard. One that is owed for a newer task stays."""
    Callback.objects.filter(pk=conversation_id).exclude(due_at=None).delete()


def waive(conversation: Conversation) -> None:
    """Whoever interrupts a task is at its terminal, and does not want to be rung for the next one."""
    if not _has_more_to_do(conversation):
        Callback.objects.filter(pk=conversation.pk, due_at=None).delete()


def _has_more_to_do(conversation: Conversation) -> bool:
    return conversation.is_at_work or conversation.relays.filter(Relay.ON_ITS_WAY, question=None).exists()
