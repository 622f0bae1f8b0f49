"""Finding conversations, and keeping each one's state true to its parts."""

from uuid import UUID

from django.db.models import QuerySet

from calls.conversations.shapes import tell_of_conversation
from calls.models import Conversation, Question
from voicehook.bridgectl.wire import Target
from voicehook.refusal import Refusal

State = Conversation.State


def live(account_id: int) -> QuerySet[Conversation]:
    """Newest activity first."""
    return Conversation.objects.filter(account=account_id, ended_at=None).select_related("machine")


def main(account_id: int) -> QuerySet[Conversation]:
    return live(account_id).filter(parent=None, headless=False)


def own_conversation(account_id: int, conversation_id: UUID) -> Conversation:
    if found := Conversation.objects.filter(account=account_id, pk=conversation_id).select_related("machine").first():
        return found
    raise Refusal(404, "unknown_session", "You have no conversation with that id.")


def addressed(account_id: int, target: Target) -> Conversation:
    named = Conversation.objects.filter(account=account_id, agent=target.agent, session_id=target.session_id)
    if found := named.filter(pid=target.pid, ended_at=None).select_related("machine").first():
        return found
    if named.exists():
        raise Refusal(410, "stale_session", "That session has ended, or now runs in another process.")
    raise Refusal(404, "unknown_session", "No session with that address has been seen.")


def require_main(conversation: Conversation) -> None:
    if not conversation.is_main:
        raise Refusal(409, "refused", "That is a child process or a headless run. It cannot be spoken to.")


def locked(conversation_id: UUID) -> Conversation:
    """Every change to a conversation, its journal, its questions or its relays takes this lock first."""
    return Conversation.objects.select_for_update(of=["self"]).select_related("machine").get(pk=conversation_id)


def save(conversation: Conversation) -> None:
    open_kinds = set(conversation.questions.filter(state=Question.State.OPEN).values_list("kind", flat=True))
    conversation.state = _state(conversation, open_kinds)
    conversation.save()
    tell_of_conversation(conversation)


def take_focus(conversation: Conversation) -> None:
    """The caller saves. One that is being changed elsewhere is skipped, since waiting for it could deadlock."""
    others = live(conversation.account_id).filter(focus=True).exclude(pk=conversation.pk)
    for other in others.select_for_update(of=["self"], skip_locked=True):
        other.focus = False
        save(other)
    conversation.focus = not conversation.ended_at


def _state(conversation: Conversation, open_kinds: set[str]) -> State:
    if open_kinds:
        return State.PERMISSION if Question.Kind.PERMISSION in open_kinds else State.DECISION
    if conversation.working:
        return State.RUNNING
    if conversation.newest_asks:
        return State.DECISION
    return State.WAITING_ON if conversation.awaiting else State.FINISHED
