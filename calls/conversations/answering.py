"""Answering any question from outside a call, whether its room or its record has the last word."""

import contextlib

from accounts.models import Account
from calls.conversations.questions import answer_stored
from calls.endings import CallOver
from calls.models import Question
from calls.room.decision import Answer
from calls.room.roster import Person
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room, owner_identity
from voicehook.database import on_event_loop


def answer_question(account: Account, question: Question, answer: Answer) -> None:
    """`question` holds the answer afterwards."""
    if question.call_id and question.state != Question.State.DELETED:
        with contextlib.suppress(CallOver):
            on_event_loop(_answer_in_call, question.call_id, question.key, account.name, answer)
            return question.refresh_from_db()
    return answer_stored(question, answer, account.name)


@in_room
async def _answer_in_call(live: LiveRoom, key: str, name: str, answer: Answer) -> None:
    live.tenure.require_here()
    with live.change() as room:
        if room.ended:
            raise CallOver(room.ended)
        room.decisions.answer(Person(owner_identity(live.call), name), key, answer)
    await live.recorder.stored()
