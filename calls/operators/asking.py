"""Putting a decision to the people."""

import secrets

from calls.endings import CallOver
from calls.models import OperatorSession, Question
from calls.operators import requests
from calls.operators.acting import acting
from calls.operators.sessions import Session
from calls.room.decision import Decision
from calls.room.packets import Json
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room
from voicehook.database import in_database


@in_room
async def decide(live: LiveRoom, session: str, wish: requests.Decide) -> Json:
    with acting(live, session) as (room, mailbox):
        owner = room.roster.operators[mailbox.identity]
        if wish.id:
            changes = {"state": "deleted"} if wish.delete else wish.given()
            decision = room.decisions.change(owner.identity, wish.id, **changes)
        else:
            draft = Decision(f"d{secrets.token_hex(4)}", owner.identity, owner.label, **wish.given())
            decision = room.decisions.ask(draft)
    await live.recorder.stored()
    return {"ok": True, "id": decision.id, "number": decision.number}


async def decisions(session: Session) -> Json:
    try:
        return await _open_decisions(*session)
    except CallOver:
        return await in_database(_after_the_call, await session.record())


@in_room
async def _open_decisions(live: LiveRoom, session: str) -> Json:
    with acting(live, session, sends=False) as (room, mailbox):
        listed = room.decisions.listing(mailbox.identity)
    return {"ok": True, "open": listed, "count": len(listed)}


def _after_the_call(session: OperatorSession) -> Json:
    """Its own questions only, with any answers that came since."""
    rows = Question.objects.filter(call=session.call_id, asker=session.identity).exclude(state=Question.State.DELETED)
    items = [
        {"id": row.key, "number": row.number, "question": row.text, "options": row.options, "state": row.state}
        | (
            {"verdict": row.verdict, "option": row.option, "text": row.answer, "by": row.answered_by}
            if row.verdict
            else {}
        )
        for row in rows
    ]
    still_open = [item for item in items if item["state"] == Question.State.OPEN]
    return {
        "ok": True,
        "open": still_open,
        "count": len(still_open),
        "recent": [item for item in items if "verdict" in item],
    }
