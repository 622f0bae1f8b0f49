from datetime import datetime
from uuid import UUID

from asgiref.sync import async_to_sync
from ninja import Router
from pydantic import BaseModel

from accounts.auth import AccountRequest, person
from calls.conversations.questions import answer_after_call
from calls.endings import CallOver
from calls.models import Question
from calls.room.decision import Answer, Choice
from calls.room.roster import Person
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room, owner_identity
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema, Text

MOST_LISTED = 100

router = Router(tags=["Questions"], auth=person, by_alias=True)


class Asked(CamelSchema):
    id: UUID
    call_id: UUID
    number: int
    asker_label: str
    text: str
    options: list[str]
    recommend: int | None
    asked_at: datetime
    state: str
    verdict: str
    option: int | None
    answer: str


class Reply(BaseModel):
    verdict: Choice
    option: int | None = None
    text: Text | None = None


@in_room
async def _answer_in_call(live: LiveRoom, key: str, name: str, answer: Answer) -> None:
    with live.change() as room:
        if room.ended:
            raise CallOver(room.ended)
        room.decisions.answer(Person(owner_identity(live.call), name), key, answer)
    await live.recorder.caught_up()


@router.get("", response=list[Asked])
def open_questions(request: AccountRequest) -> list[Question]:
    """The newest hundred that wait for you, from any of your calls."""
    return list(request.auth.questions.filter(state=Question.State.OPEN).order_by("-asked_at")[:MOST_LISTED])


@router.post("/{question_id}/answer", response=Asked)
def answer_question(request: AccountRequest, question_id: UUID, reply: Reply) -> Question:
    question = request.auth.questions.exclude(state=Question.State.DELETED).filter(pk=question_id).first()
    if question is None:
        raise Refusal(404, "no_question", "You have no question with that id. Its agent may have taken it back.")
    answer = Answer(reply.verdict, reply.option, reply.text)
    try:
        async_to_sync(_answer_in_call)(question.call_id, question.key, request.auth.name, answer)
    except CallOver:
        answer_after_call(request.auth, question, answer)
    question.refresh_from_db()
    return question
