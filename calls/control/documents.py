"""How conversations and relays look in the control protocol."""

from datetime import datetime

from calls.conversations import briefs
from calls.models import Conversation, Question, Relay, TelegramBot
from voicehook.bridgectl.protocol import Json


def moment(at: datetime) -> str:
    return at.isoformat(timespec="seconds")


def target(conversation: Conversation) -> Json:
    return {"agent": conversation.agent, "session_id": conversation.session_id, "pid": conversation.pid}


def heading(conversation: Conversation) -> Json:
    return {
        "target": target(conversation),
        "name": conversation.name,
        "agent": conversation.agent,
        "state": conversation.state,
        "state_word": briefs.state_word(conversation),
        "last_activity_at": moment(conversation.last_activity_at),
    }


def roster_row(conversation: Conversation) -> Json:
    return heading(conversation) | {"focus": conversation.focus, "newest": conversation.newest_line or None}


def session_brief(brief: briefs.Brief) -> Json:
    conversation, question = brief.conversation, brief.question
    asked = _asked(question)
    session = heading(conversation) | {
        "awaited": (conversation.state == Conversation.State.WAITING_ON and conversation.awaited) or None,
        "newest": {"state": brief.newest_state, "text": brief.newest or None},
        "decision": question and asked | _requested(question, "tool", "summary"),
        "answerable_here": conversation.online and (question.answerable if question else conversation.takes_words),
    }
    return {"kind": "session", "text": brief.text, "session": session}


def status_row(conversation: Conversation, question: Question | None) -> Json:
    parent = conversation.parent
    return {
        "target": target(conversation),
        "label": conversation.name,
        "name": conversation.project or None,
        "workspace": conversation.workspace,
        "first_seen": round(conversation.first_seen.timestamp(), 3),
        "lifecycle": "live",
        "state": "waiting" if question else "running" if conversation.working else "idle",
        "brief_state": conversation.state,
        "waiting_for": _waiting_for(conversation, question),
        "progress": _progress(conversation),
        "last_activity": moment(conversation.last_activity_at),
        "child": {"kind": "child" if parent else "main", "parent": parent and target(parent)},
        "headless_run": conversation.headless,
        "reply_window": "open" if conversation.online and conversation.takes_words else "closed",
    }


def receipt(relay: Relay) -> Json:
    proof = {"outcome": relay.outcome, "reason": relay.evidence} if relay.outcome else None
    return _relay(relay) | {"state": relay.state, "receipt": proof, "reason": relay.reason}


def pending_relay(relay: Relay) -> Json:
    return _relay(relay) | {
        "kind": "approval" if relay.question and relay.question.kind == Question.Kind.PERMISSION else "answer",
        "text": relay.text,
        "queued_at": round(relay.queued_at.timestamp(), 3),
        "outcome": relay.outcome or None,
    }


def binding(bot: TelegramBot) -> Json:
    names = {"bot_name": bot.name, "username": bot.username}
    if bot.awaits_start:
        return names | {"chat_id": None, "chat_type": None, "link": bot.start_link}
    return names | {"chat_id": str(bot.chat_id), "chat_type": bot.chat_type}


def _relay(relay: Relay) -> Json:
    return {"request_id": str(relay.pk), "target": target(relay.conversation), "route": relay.route}


def _asked(question: Question | None) -> Json:
    if not question or question.kind == Question.Kind.PERMISSION:
        return {"prompt": None, "options": [], "recommendation": None}
    options = [
        {"text": text, "description": description or None, "recommended": place == question.recommend}
        for place, (text, description) in enumerate(zip(question.options, question.descriptions, strict=True))
    ]
    recommendation = None if question.recommend is None else question.options[question.recommend]
    return {"prompt": question.text, "options": options, "recommendation": recommendation}


def _requested(question: Question | None, tool: str, command: str) -> Json:
    """A brief and a status row have different names for the tool and the command."""
    if not question or question.kind != Question.Kind.PERMISSION:
        return {tool: None, command: None, "approval_id": None}
    return {
        tool: question.tool,
        command: question.text,
        "approval_id": str(question.pk) if question.answerable else None,
    }


def _waiting_for(conversation: Conversation, question: Question | None) -> Json:
    kind = conversation.awaiting or "none"
    if question:
        kind = "permission" if question.kind == Question.Kind.PERMISSION else "question"
    awaiting = (kind in ("peer", "child") and conversation.awaited) or None
    asked = _asked(question) | _requested(question, "tool_name", "detail")
    return {"kind": kind, "caught_up": True, **asked, "awaiting": awaiting}


def _progress(conversation: Conversation) -> Json:
    if conversation.unreadable:
        return {"availability": "unreadable", "has_history": None, "omission": "none", "read_at": None, "recent": []}
    return {
        "availability": "readable",
        "has_history": bool(conversation.entry_count),
        "omission": "status_summary" if conversation.entry_count else "none",
        "read_at": moment(conversation.machine.seen_at if conversation.machine else conversation.last_activity_at),
        "recent": [],
    }
