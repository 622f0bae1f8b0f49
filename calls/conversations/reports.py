"""Bringing the roster into line with what a machine reports, and with its silence."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Token
from calls.conversations import callbacks, journal, questions, relays, roster
from calls.conversations.shapes import tell_of_conversation
from calls.conversations.signals import turn_finished
from calls.models import Conversation, Entry, Machine
from voicehook.bridgectl import wire
from voicehook.refusal import Refusal

OFFLINE_AFTER = timedelta(seconds=wire.LONGEST_WAIT_S + 20)
GONE_AFTER = timedelta(days=1)  # a laptop that sleeps overnight keeps its conversations, and the words that wait
MOST_MACHINES = 50
NOT_COPIED = {"target", "ended", "parent", "questions", "messages", "interrupted"}


def check_in(token: Token, key: str, name: str = "") -> Machine:
    """A machine that gives its name is made known."""
    machine = Machine.objects.filter(token=token, key=key).first()
    if machine is None:
        if not name:
            raise Refusal(404, "unknown_machine", "This machine is not known. Send a report first.")
        if Machine.objects.filter(account=token.account_id).count() >= MOST_MACHINES:
            raise Refusal(429, "too_many_machines", f"An account has at most {MOST_MACHINES} machines.")
        machine = Machine(account_id=token.account_id, token=token, key=key)
    was_online = machine.online
    machine.name, machine.online, machine.seen_at = name or machine.name, True, timezone.now()
    machine.save()
    if not was_online:
        _tell_of_conversations_on(machine)
    return machine


def take_report(machine: Machine, report: wire.Report) -> None:
    for session in sorted(report.sessions, key=lambda session: session.parent is not None):
        _keep(machine, session)
    if report.alive is not None:
        alive = {*report.alive, *(session.target for session in report.sessions)}
        running = machine.conversations.filter(ended_at=None)
        end(running.filter(pk__in=[each.pk for each in running if wire.Target.model_validate(each) not in alive]))


def end(conversations: QuerySet[Conversation]) -> None:
    for conversation_id in list(conversations.filter(ended_at=None).values_list("pk", flat=True)):
        with transaction.atomic():
            _end(roster.locked(conversation_id))


def notice_silent_machines() -> None:
    now = timezone.now()
    silent = Machine.objects.filter(online=True, seen_at__lt=now - OFFLINE_AFTER)
    for machine in silent:
        if silent.filter(pk=machine.pk).update(online=False):
            _tell_of_conversations_on(machine)
    end(Conversation.objects.filter(Q(machine=None) | Q(machine__seen_at__lt=now - GONE_AFTER), is_assistant=False))
    Machine.objects.filter(seen_at__lt=now - GONE_AFTER).delete()


@transaction.atomic
def _keep(machine: Machine, session: wire.Session) -> None:
    conversation = _conversation_of(machine, session.target)
    before, now = _signs_of_work(conversation), timezone.now()
    has_stopped = session.stop_key not in ("", conversation.stop_key)
    has_stopped |= bool(conversation.awaited) and not session.awaited
    was_interrupted = session.interrupted and conversation.working
    vars(conversation).update(session.model_dump(exclude=NOT_COPIED))
    if session.parent and session.parent != session.target:
        conversation.parent = roster.live(machine.account_id).filter(**session.parent.model_dump()).first()
        conversation.headless |= conversation.parent is None  # an orphan is no more to be spoken to than a child
    conversation.newest_asks &= not session.working
    journal.append(conversation, (Entry(**message.model_dump()) for message in session.messages))
    if _signs_of_work(conversation) != before:
        conversation.last_activity_at = now
    if session.ended:
        return _end(conversation)
    questions.keep_asks(conversation, session.questions if conversation.is_main else [])
    roster.save(conversation)
    if has_stopped and conversation.is_main and not conversation.is_at_work:
        turn_finished.send(Conversation, conversation=conversation)
        callbacks.review(conversation)
    elif was_interrupted:
        callbacks.waive(conversation)
    return None


def _conversation_of(machine: Machine, target: wire.Target) -> Conversation:
    """A session that is resumed goes on in the conversation that it had."""
    named = Conversation.objects.filter(account=machine.account_id, agent=target.agent, session_id=target.session_id)
    named = named.filter(is_assistant=False)
    known = named.filter(pid=target.pid, ended_at=None).first() or named.exclude(ended_at=None).first()
    if known is None:
        if roster.live(machine.account_id).count() >= wire.MOST_SESSIONS:
            raise Refusal(429, "roster_full", f"An account has at most {wire.MOST_SESSIONS} live conversations.")
        known = named.create(account_id=machine.account_id, last_activity_at=timezone.now(), **target.model_dump())
    conversation = roster.locked(known.pk)
    conversation.machine, conversation.pid, conversation.ended_at = machine, target.pid, None
    return conversation


def _signs_of_work(conversation: Conversation) -> tuple[object, ...]:
    return conversation.working, conversation.activity, conversation.stop_key, conversation.entry_count


def _end(conversation: Conversation) -> None:
    conversation.ended_at = timezone.now()
    conversation.working = conversation.takes_words = conversation.takes_supplement = conversation.focus = False
    questions.keep_asks(conversation, [])
    relays.fail_queued(conversation)
    roster.save(conversation)
    callbacks.fall_due(conversation)
    for child in conversation.children.filter(ended_at=None):
        _end(roster.locked(child.pk))


def _tell_of_conversations_on(machine: Machine) -> None:
    for conversation in roster.live(machine.account_id).filter(machine=machine):
        tell_of_conversation(conversation)
