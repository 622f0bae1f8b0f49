"""Carrying a person's words to a conversation.

    retained, queued ──taken──▶ pending ──▶ delivered
          ▲                        │ ├────▶ retained: held, or it may have arrived
          └──── proven unsent ─────┘ └────▶ reported_failed: its question is gone

Only what is queued is ever handed to a machine, so words that may have arrived are not sent twice.
"""

from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from calls.conversations import callbacks, journal, roster
from calls.conversations.shapes import tell_of_relay
from calls.conversations.signals import words_queued
from calls.models import Conversation, Entry, Machine, Question, Relay
from voicehook.bridgectl import wire
from voicehook.refusal import Refusal

State, Reason = Relay.State, Relay.Reason

LONGEST_WORDS = 16_000
MOST_QUEUED = 100
RECEIPT_WITHIN = timedelta(seconds=30)
GIVEN_UP = Q(state=State.RETAINED, reason=Reason.DUPLICATE_RISK)
AFTER = {
    "delivered": (State.DELIVERED, Reason.DELIVERED),
    "failed": (State.RETAINED, Reason.QUEUED),
    "held": (State.RETAINED, Reason.HELD),
    "unknown": (State.RETAINED, Reason.DUPLICATE_RISK),
}


def queue(
    conversation: Conversation,
    text: str,
    *,
    route: wire.Route = "deliver",
    key: str = "",
    question: Question | None = None,
    call_id: UUID | None = None,
) -> Relay:
    """To a locked conversation. Words that are spoken in a call earn a callback."""
    if not 0 < len(text) <= LONGEST_WORDS:
        raise Refusal(422, "invalid", f"A message has 1 to {LONGEST_WORDS} characters.")
    if not question and conversation.relays.filter(reason=Reason.QUEUED).count() >= MOST_QUEUED:
        raise Refusal(429, "queue_full", f"{MOST_QUEUED} messages are waiting for that agent already.")
    relay = Relay(conversation=conversation, text=text, route=route, question=question)
    if conversation.ended_at:
        relay.state, relay.reason = State.FAILED, Reason.ENDED
    elif call_id:
        callbacks.owe(conversation)
    relay.save()
    now = conversation.last_activity_at = timezone.now()
    entry = Entry(key=key or uuid4().hex, role=Entry.Role.USER, text=text, at=now, relay=relay, call_id=call_id)
    journal.append(conversation, [entry])
    roster.take_focus(conversation)
    roster.save(conversation)
    tell_of_relay(relay)
    words_queued.send(Conversation, conversation=conversation)
    return relay


def sent_under(conversation: Conversation, key: str) -> Relay | None:
    return conversation.relays.filter(entry__key=key).first() if key else None


def ready_for(machine: Machine) -> QuerySet[Relay]:
    """Words keep their order: none goes while earlier ones to the same conversation await their receipt."""
    can_go = Q(conversation__takes_words=True) | Q(route="supplement", conversation__takes_supplement=True)
    under_way = Relay.objects.filter(reason=Reason.DUPLICATE_RISK, state=State.PENDING, question=None)
    is_next = ~Q(conversation__in=under_way.values("conversation"))
    queued = Relay.objects.filter(conversation__machine=machine, reason=Reason.QUEUED)
    return queued.filter(Q(question__isnull=False) | (can_go & is_next))


@transaction.atomic
def take(machine: Machine, request_id: UUID) -> list[wire.Delivery]:
    """A request that comes again never got its answer, so what it took the first time is in this one too."""
    _queue_again(Relay.objects.filter(conversation__machine=machine, taken_under=request_id))
    relays = ready_for(machine).select_for_update(of=["self"]).select_related("conversation")
    _move(relays, state=State.PENDING, reason=Reason.DUPLICATE_RISK, taken_at=timezone.now(), taken_under=request_id)
    pending = Relay.objects.filter(reason=Reason.DUPLICATE_RISK, state=State.PENDING, conversation__machine=machine)
    taken = pending.filter(taken_under=request_id).select_related("conversation", "question")
    return [_delivery(relay) for relay in taken]


@transaction.atomic
def note_receipt(machine: Machine, receipt: wire.Receipt) -> None:
    """A receipt may come late or twice. One that says `delivered` is believed whenever it comes."""
    taken = Relay.objects.filter(pk=receipt.id, conversation__machine=machine).exclude(taken_at=None)
    if not (relay := taken.first()):
        return
    conversation = roster.locked(relay.conversation_id)
    state, reason = AFTER[receipt.outcome]
    if receipt.outcome == "failed" and (relay.question_id or conversation.ended_at):
        state, reason = State.FAILED, Reason.UNANSWERABLE if relay.question_id else Reason.ENDED
    open_reasons = [Reason.DUPLICATE_RISK, Reason.HELD, *([Reason.QUEUED] if state == State.DELIVERED else [])]
    moved = list(taken.filter(reason__in=open_reasons))
    if state == State.DELIVERED and taken.filter(GIVEN_UP).exists():
        _owe_again(relay)
    _move(moved, state=state, reason=reason, outcome=receipt.outcome, evidence=receipt.evidence)
    if moved and reason == Reason.QUEUED:
        conversation.takes_words = conversation.takes_supplement = False
        roster.save(conversation)
    elif moved and receipt.outcome in ("failed", "unknown"):
        callbacks.review(conversation)


def deliver_here(relay: Relay) -> None:
    """For words that this server answers itself."""
    _move([relay], state=State.DELIVERED, reason=Reason.DELIVERED, outcome="delivered")


def fail_queued(conversation: Conversation) -> None:
    _move(conversation.relays.filter(reason=Reason.QUEUED).select_for_update(), state=State.FAILED, reason=Reason.ENDED)


@transaction.atomic
def give_up_on_receipts() -> None:
    silent = Relay.objects.filter(
        reason=Reason.DUPLICATE_RISK, state=State.PENDING, taken_at__lt=timezone.now() - RECEIPT_WITHIN
    )
    for relay in silent.select_for_update():
        _move([relay], state=State.RETAINED, outcome="unknown", evidence="Its machine sent no receipt.")
        callbacks.review(relay.conversation)


def _queue_again(never_received: QuerySet[Relay]) -> None:
    """Those that were given up on, unless the person has written since, perhaps the same again."""
    for relay in never_received.filter(GIVEN_UP, conversation__ended_at=None):
        conversation = roster.locked(relay.conversation_id)
        if not conversation.relays.filter(queued_at__gt=relay.queued_at).exclude(taken_under=relay.taken_under):
            _move([relay], state=State.RETAINED, reason=Reason.QUEUED, outcome="failed", evidence="")
            _owe_again(relay)


def _owe_again(relay: Relay) -> None:
    """The person was rung because these words seemed to have started no turn. Their result is still to come."""
    if Entry.objects.filter(relay=relay).exclude(call=None).exists() and not relay.conversation.ended_at:
        callbacks.owe(relay.conversation)


def _move(relays: Iterable[Relay], **fields: object) -> None:
    for relay in relays:
        vars(relay).update(fields)
        relay.save(update_fields=fields)
        tell_of_relay(relay)


def _delivery(relay: Relay) -> wire.Delivery:
    fields = {"id": relay.pk, "target": relay.conversation, "text": relay.text, "route": relay.route}
    return wire.Delivery.model_validate({**fields, "answer": relay.question}, from_attributes=True)
