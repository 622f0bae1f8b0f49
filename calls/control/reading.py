"""The actions that only look. What does not fit a line is left out whole, and the reply says so."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from django.utils import timezone

from accounts.models import Account, Switches
from calls.control import documents, payloads, reminders, toggle
from calls.conversations import briefs, journal, questions, roster
from calls.models import Conversation, Relay
from calls.runtime import call_agent
from voicehook import __version__
from voicehook.bridgectl.protocol import Json, Request
from voicehook.refusal import Refusal

PAGE_ENTRIES = 5
MOST_ROWS_FOR_VOICE = 12
MOST_STATUS_ROWS = 200  # more than a line can hold
CONFIG_OPTIONS = ["switch", "verify", "live"]


def status(account: Account, request: Request) -> Json:
    # Of a conversation's questions, the one that its brief shows comes last.
    asked = {each.conversation_id: each for each in questions.waiting(account.pk).order_by("kind", "-asked_at")}
    waiting = Relay.objects.filter(
        reason__in=[Relay.Reason.QUEUED, Relay.Reason.DUPLICATE_RISK, Relay.Reason.HELD],
        conversation__in=roster.live(account.pk),
    )
    relays = [
        (each.conversation_id, documents.pending_relay(each))
        for each in waiting.select_related("conversation", "question")
    ]
    call = toggle.current_call(account)
    whole = {
        "engine_version": __version__,
        "switches": Switches.of(account.pk).positions(),
        "call_id": call and str(call.pk),
        **call_agent.status(account.pk),
    }
    skip = payloads.read(payloads.Status, request).skip
    rest = list(roster.live(account.pk).prefetch_related("parent")[skip:])
    rows = [documents.status_row(each, asked.get(each.pk)) for each in rest[:MOST_STATUS_ROWS]]

    def page(count: int) -> Json:
        shown = {each.pk for each in rest[:count]}
        more = {"more": {"count": len(rest) - count, "skip": skip + count}} if count < len(rest) else {}
        theirs = [relay for conversation_id, relay in relays if conversation_id in shown]
        return whole | {"sessions": rows[:count], "pending_relays": theirs, **more}

    if request.has_room_for(fullest := page(len(rows))):
        return fullest
    too_many = bisect_left(range(len(rows)), True, key=lambda count: not request.has_room_for(page(count)))
    return page(max(too_many - 1, 1))


def brief(account: Account, request: Request) -> Json:
    target = payloads.read(payloads.Brief, request).target
    for data in _session_briefs(_spoken_to(account, target)) if target else _roster_briefs(account, request):
        if request.has_room_for(data):
            break
    return data


def history(account: Account, request: Request) -> Json:
    asked = payloads.read(payloads.History, request)
    conversation = _spoken_to(account, asked.target)
    if conversation.unreadable and not journal.newest_reply(conversation):
        raise Refusal(409, "refused", briefs.Brief(conversation, None, "unreadable").newest_text)
    page = journal.page(conversation, PAGE_ENTRIES, asked.before)
    slots = [{"ordinal": entry.ordinal, "role": entry.role, "omission": "oversize"} for entry in page.entries]
    data = {"entries": slots, "older": page.older, "read_at": documents.moment(timezone.now())}
    for place, entry in enumerate(page.entries):
        omitted, slots[place] = slots[place], {"ordinal": entry.ordinal, "role": entry.role, "text": entry.text}
        if not request.has_room_for(data):
            slots[place] = omitted
    return data


def sessions(account: Account, request: Request) -> Json:
    conversations = list(roster.main(account.pk))
    return {"text": briefs.roster_text(conversations), "options": briefs.labels(conversations)}


def config(account: Account, request: Request) -> Json:
    return {"text": briefs.config_text(), "options": CONFIG_OPTIONS}


def _spoken_to(account: Account, target: payloads.Target) -> Conversation:
    roster.require_main(conversation := roster.addressed(account.pk, target))
    return conversation


def _session_briefs(conversation: Conversation) -> Iterator[Json]:
    """Fullest first."""
    yield documents.session_brief(whole := briefs.Brief.of(conversation))
    yield documents.session_brief(replace(whole, newest_state="oversize", newest=""))


def _roster_briefs(account: Account, request: Request) -> Iterator[Json]:
    """Fullest first. The counts are always whole, and so are the rows, except for a voice."""
    everyone = list(roster.main(account.pk))
    rows = [documents.roster_row(each) for each in everyone]
    focus = next((row["target"] for row in rows if row["focus"]), None)
    whole = {"counts": briefs.counts(everyone), "focus": focus, **reminders.latest(account.pk, everyone)}

    def document(named: list[Conversation], **fields: object) -> Json:
        return {"kind": "roster", "text": briefs.roster_text(everyone, named), "roster": whole | fields}

    yield document(everyone, rows=rows)
    rows = [row | {"newest": None} for row in rows]
    asking = [each for each in everyone if each.state in (Conversation.State.PERMISSION, Conversation.State.DECISION)]
    for named in (everyone, asking, []):
        yield document(named, rows=rows, omission="newest")
    if request.reader == "voice":
        pressing = sorted(everyone, key=lambda each: Conversation.State.values.index(each.state))
        for count in range(MOST_ROWS_FOR_VOICE, -1, -1):
            yield document(pressing[:count], rows=list(map(documents.roster_row, pressing[:count])), omission="rows")
