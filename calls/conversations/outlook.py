"""Reading the record for a room."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q
from django.utils import translation

from accounts.models import InstanceSettings, Switches
from calls.conversations import briefs, journal, questions, roster
from calls.conversations.errands import relay_key
from calls.models import Call, Conversation, Entry, Question, Relay
from calls.rings.holds import on_reaching_out
from calls.room.conversing.outlook import Listed, Message, Outlook, Policy, Waiting
from calls.room.effects import Recall
from calls.room.phrases import phrases_for

MOST_QUESTIONS = 50
LABEL_CHARS = 30
LIVE_SILENCE_S = 20
RECEIPTS = {
    Relay.Reason.DELIVERED: "delivered",
    Relay.Reason.QUEUED: "queued",
    Relay.Reason.DUPLICATE_RISK: "unknown",
    Relay.Reason.HELD: "held",
}


def read(
    call: Call, changed: Collection[str], partner: str | None, awaited: Collection[str], *, whole: bool
) -> Outlook:
    """`whole` adds every live conversation to those that have changed. `awaited` are the keys of words under way."""
    if call.brief:  # a third party's room is told nothing
        return Outlook()
    wanted = Q(pk__in=changed) | (Q(ended_at=None) | Q(callback__due_at__isnull=False) if whole else Q())
    conversations = Conversation.objects.filter(wanted, account=call.account_id, parent=None, headless=False)
    with translation.override(phrases_for(call.language).language):
        listed = tuple(_listed(each, partner) for each in conversations.select_related("machine", "callback"))
    waiting = questions.waiting(call.account_id).filter(answerable=True).exclude(call=call.pk).order_by("-asked_at")
    asked = reversed(waiting.select_related("conversation")[:MOST_QUESTIONS])
    return Outlook(listed, tuple(map(_waiting, asked)), _receipts(call, awaited), _policy(call))


def recall(call: Call, wish: Recall) -> tuple[list[Message], bool]:
    conversation = roster.own_conversation(call.account_id, UUID(wish.conversation))
    if wish.purpose == "brief":
        return [_message(reply)] if (reply := journal.newest_reply(conversation)) else [], False
    page = journal.page(conversation, wish.count, wish.before)
    return list(map(_message, page.entries)), page.older


def context(call: Call, conversation_id: str) -> list[Message]:
    return recall(call, Recall(conversation_id, "history", InstanceSettings.current().context_messages))[0]


def _label(conversation: Conversation) -> str:
    return (conversation.title or conversation.project or conversation.agent)[:LABEL_CHARS]


def _listed(conversation: Conversation, partner: str | None) -> Listed:
    callback, label, agent = getattr(conversation, "callback", None), _label(conversation), conversation.agent
    is_due = bool(callback and callback.due_at)
    reply = journal.newest_reply(conversation) if is_due or str(conversation.pk) == partner else None
    if reply and is_due and conversation.entries.filter(ordinal__gt=reply.ordinal, relay__isnull=False).exists():
        reply = None  # it is from before the task
    names = (
        conversation.name.replace(" · ", ", "),
        label,
        conversation.task,
        agent,
        f"{label} {agent}",
        f"{agent} in {label}",
    )
    return Listed(
        str(conversation.pk),
        label,
        tuple(filter(None, names)),
        briefs.state_word(conversation),
        working=conversation.is_at_work,
        asks=conversation.newest_asks,
        activity=conversation.activity,
        takes_words=conversation.takes_words,
        online=conversation.online,
        ended=bool(conversation.ended_at),
        stop_key=conversation.stop_key,
        entry_count=conversation.entry_count,
        callback="due" if is_due else "owed" if callback else "",
        reply=_message(reply) if reply else None,
    )


def _message(entry: Entry) -> Message:
    return Message(entry.ordinal, entry.role == Entry.Role.ASSISTANT, entry.text, entry.at.timestamp())


def _waiting(question: Question) -> Waiting:
    conversation = question.conversation
    return Waiting(
        str(question.pk),
        _label(conversation) if conversation else question.asker_label,
        question.text,
        str(conversation.pk) if conversation else None,
        is_permission=question.kind == Question.Kind.PERMISSION,
        tool=question.tool,
        options=tuple(question.options),
        descriptions=tuple(question.descriptions),
        recommend=question.recommend,
        context=question.context,
        at=question.asked_at.timestamp(),
    )


def _receipts(call: Call, awaited: Collection[str]) -> dict[str, str]:
    keys = {relay_key(call.pk, key): key for key in awaited}
    rows = Relay.objects.filter(entry__call=call.pk, entry__key__in=keys).values_list("entry__key", "state", "reason")
    return {
        keys[key]: "pending" if state == Relay.State.PENDING else RECEIPTS.get(Relay.Reason(reason), "failed")
        for key, state, reason in rows
    }


def _policy(call: Call) -> Policy:
    switches, instance = Switches.of(call.account_id), InstanceSettings.current()
    may_ring = on_reaching_out(call.account, "voice") is None
    if call.is_duplex:  # billed by the second, so it hangs up whatever the switch says
        return Policy(instance.hold_seconds, LIVE_SILENCE_S, may_ring)
    if switches.auto_hangup:
        return Policy(instance.hold_seconds, instance.silence_seconds, may_ring)
    return Policy(may_ring=may_ring)
