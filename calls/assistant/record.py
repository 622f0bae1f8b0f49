"""An assistant conversation is a conversation like any other, with a language model in place of a machine."""

import itertools
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Account
from calls.actions import require_grant
from calls.conversations import briefs, callbacks, journal, questions, relays, reports, roster
from calls.conversations.signals import assistant_answered
from calls.models import Conversation, Entry, Relay
from calls.room.delta import prompts
from calls.room.delta.prompts import Prompt, Role, within
from calls.room.delta.voice import gist
from calls.runtime.language_model import hire_model

MOST_OPEN = 3
IDLE_AFTER, LOST_AFTER = timedelta(days=1), timedelta(minutes=3)
HISTORY_CHARS, ROSTER_CHARS, WAITING_CHARS, TOPIC_CHARS = 5000, 2500, 1000, 40
MOST_ENTRIES, MOST_AGENTS, REPLIES_QUOTED = 40, 30, 3
OUR_WORDS = "note "  # begins the key of an entry that the model did not write
LOST = "The server stopped before it could answer. Please send that again."


def opening_line() -> str:
    return _("Ask me anything, also about your agents. I can read what they report, but not act for you.")


@transaction.atomic
def begin(account: Account) -> Conversation:
    """It costs nothing until it is written to. The one that has been quiet longest makes way."""
    require_grant(account)
    hire_model(account)
    surplus = list(_open().filter(account=account).values_list("pk", flat=True)[MOST_OPEN - 1 :])
    reports.end(_open().filter(pk__in=surplus))
    conversation = account.conversations.create(
        is_assistant=True,
        agent="assistant",
        session_id=uuid4().hex[:12],
        project=_("Assistant"),
        takes_words=True,
        last_activity_at=timezone.now(),
    )
    _append(conversation, OUR_WORDS + "opening", opening_line())
    roster.save(conversation)
    return conversation


@transaction.atomic
def take_next(conversation_id: UUID) -> Relay | None:
    """One message at a time, whichever server asks."""
    conversation = _open().select_for_update().filter(pk=conversation_id, working=False).first()
    if not (conversation and (relay := conversation.relays.filter(reason=Relay.Reason.QUEUED).first())):
        return None
    relays.deliver_here(relay)
    conversation.working, conversation.takes_words, conversation.last_activity_at = True, False, timezone.now()
    conversation.task = conversation.task or gist(" ".join(relay.text.split()), TOPIC_CHARS)
    roster.save(conversation)
    return relay


def prompt_for(relay: Relay) -> Prompt:
    account_id = relay.conversation.account_id
    agents = list(roster.main(account_id).filter(is_assistant=False)[:MOST_AGENTS])
    waiting = questions.waiting(account_id).select_related("conversation")[:MOST_AGENTS]
    notes = {
        "running agents": within(ROSTER_CHARS, (_standing(each, place) for place, each in enumerate(agents))),
        "waiting for the person": within(
            WAITING_CHARS,
            (f"{q.conversation.name if q.conversation else q.asker_label}: {briefs.question_line(q)}" for q in waiting),
        ),
    }
    *earlier, (_role, words) = _messages_up_to(relay)
    return prompts.for_assistant(notes, earlier, words)


@transaction.atomic
def finish(relay: Relay, text: str, *, is_answer: bool) -> None:
    if not (conversation := _open().select_for_update().filter(pk=relay.conversation_id).first()):
        return
    _append(conversation, f"{'answer ' if is_answer else OUR_WORDS}{relay.pk}", text)
    conversation.working, conversation.takes_words, conversation.stop_key = False, True, str(relay.pk)
    conversation.last_activity_at = timezone.now()
    roster.save(conversation)
    assistant_answered.send(Conversation, relay=relay, text=text)
    callbacks.review(conversation)


def tidy_up() -> None:
    """Owns up to the answers that a crash took, and ends conversations that are no longer used."""
    now = timezone.now()
    is_owed = Q(working=True) | Q(relays__reason=Relay.Reason.QUEUED)
    for conversation in _open().filter(is_owed, last_activity_at__lt=now - LOST_AFTER).distinct():
        if conversation.working:
            finish(conversation.relays.filter(state=Relay.State.DELIVERED).latest("queued_at"), LOST, is_answer=False)
        while relay := take_next(conversation.pk):
            finish(relay, LOST, is_answer=False)
    reports.end(_open().filter(last_activity_at__lt=now - IDLE_AFTER))


def _open() -> QuerySet[Conversation]:
    return Conversation.objects.filter(is_assistant=True, ended_at=None)


def _append(conversation: Conversation, key: str, text: str) -> None:
    journal.append(conversation, [Entry(key=key, role=Entry.Role.ASSISTANT, text=text, at=timezone.now())])
    conversation.newest_asks = False  # its "Anything else?" needs nobody


def _standing(agent: Conversation, place: int) -> str:
    reply = journal.newest_reply(agent) if place < REPLIES_QUOTED else None
    said = reply.text if reply else agent.newest_line
    return f"{agent.name}: {briefs.state_word(agent)}. {agent.activity} {said and f'Its last message: {said}'}"


def _messages_up_to(relay: Relay) -> list[tuple[Role, str]]:
    """The person's come first and last, and the two take turns, since some models accept nothing else."""
    said = Q(role=Entry.Role.ASSISTANT) | Q(relay__state=Relay.State.DELIVERED)
    entries = relay.conversation.entries.filter(said).exclude(key__startswith=OUR_WORDS).exclude(relay=relay)
    lines: list[tuple[Role, str]] = [("user", relay.text)]
    chars_left = HISTORY_CHARS
    for entry in entries[:MOST_ENTRIES]:
        if chars_left <= 0:
            break
        lines.insert(0, ("user" if entry.role == Entry.Role.USER else "assistant", entry.text[:chars_left]))
        chars_left -= len(entry.text)
    from_the_person = itertools.dropwhile(lambda line: line[0] != "user", lines)
    turns = itertools.groupby(from_the_person, key=lambda line: line[0])
    return [(role, "\n\n".join(text for _role, text in run)) for role, run in turns]
