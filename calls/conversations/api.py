from typing import Annotated, Literal
from uuid import UUID

from django.db import transaction
from ninja import Query, Router
from pydantic import BaseModel, Field, StrictBool

from accounts.auth import AccountRequest, person_or_scope
from accounts.models import Switches, Token
from calls.assistant import record as assistant
from calls.conversations import briefs, journal, questions, relays, reports, roster
from calls.conversations.answering import answer_question
from calls.conversations.replies import send_words
from calls.conversations.shapes import Asked, JournalEntry, Receipt, Row
from calls.conversations.switches import flip
from calls.models import Conversation, Question, Relay
from calls.room.decision import Answer, Choice
from voicehook import news
from voicehook.bridgectl.wire import Key, Name, Route
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema, Text

MOST_LISTED = 100

conversation_routes, question_routes, switch_routes = (
    Router(tags=[tag], auth=person_or_scope(Token.Scope.CONTROL), by_alias=True)
    for tag in ("Conversations", "Questions", "Switches")
)


class Brief(CamelSchema):
    conversation: Row
    question: Asked | None
    newest_state: str
    newest: str
    text: str


class History(CamelSchema):
    entries: list[JournalEntry]
    older: bool


class Naming(CamelSchema):
    name: Name = Field(description="Empty gives it back the name that its agent reports.")


class Words(CamelSchema):
    text: Annotated[Text, Field(min_length=1, max_length=relays.LONGEST_WORDS)]
    route: Route = Field("deliver", description="`supplement` joins a running turn, where the agent allows that.")
    request_id: Key | None = Field(None, description="Words that come again under the same id are not sent again.")
    answers: UUID | Literal["any"] | None = Field("any", description="The question they were written for, or null.")


class Reply(BaseModel):
    verdict: Choice
    option: int | None = None
    text: Text | None = None


class Position(BaseModel):
    on: StrictBool


@conversation_routes.get("", response=list[Row])
def list_conversations(
    request: AccountRequest, ended: bool = False, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> list[Conversation]:
    """All that are live, newest activity first. With `ended`, a hundred of the others, from `offset` on."""
    if ended:
        return list(request.auth.conversations.exclude(ended_at=None).select_related("machine")[offset:][:MOST_LISTED])
    return list(roster.live(request.auth.pk))


@conversation_routes.post("", response=Row)
def open_assistant(request: AccountRequest) -> Conversation:
    """Opens a conversation with your language model. Agents' conversations appear by themselves."""
    return assistant.begin(request.auth)


@conversation_routes.get("/{conversation_id}", response=Brief)
def brief(request: AccountRequest, conversation_id: UUID) -> briefs.Brief:
    return briefs.Brief.of(roster.own_conversation(request.auth.pk, conversation_id))


@conversation_routes.patch("/{conversation_id}", response=Row)
def rename(request: AccountRequest, conversation_id: UUID, naming: Naming) -> Conversation:
    with transaction.atomic():
        conversation = roster.locked(roster.own_conversation(request.auth.pk, conversation_id).pk)
        conversation.title = " ".join(naming.name.split())
        roster.save(conversation)
    return conversation


@conversation_routes.delete("/{conversation_id}", response={204: None})
def forget(request: AccountRequest, conversation_id: UUID) -> None:
    """Deletes an ended conversation, or any of the assistant's, with its journal."""
    conversation = roster.own_conversation(request.auth.pk, conversation_id)
    if conversation.is_assistant:
        reports.end(request.auth.conversations.filter(pk=conversation.pk))  # so that open pages and calls let go of it
    elif not conversation.ended_at:
        raise Refusal(409, "still_live", "That conversation's agent is still running.")
    conversation.delete()
    news.publish(request.auth.pk, "conversation_deleted", id=conversation_id)


@conversation_routes.get("/{conversation_id}/history", response=History)
def history(
    request: AccountRequest,
    conversation_id: UUID,
    before: Annotated[int | None, Query(ge=0)] = None,
    limit: Annotated[int, Query(ge=1, le=MOST_LISTED)] = 30,
) -> object:
    """Newest first. For the next page, pass the last entry's `ordinal` as `before`."""
    conversation = roster.own_conversation(request.auth.pk, conversation_id)
    return journal.page(conversation, limit, before, calls_too=True)._asdict()


@conversation_routes.post("/{conversation_id}/relay", response=Receipt)
def relay(request: AccountRequest, conversation_id: UUID, words: Words) -> Relay:
    """Stores the words and returns at once. Unless `answers` says otherwise, they answer a question that waits."""
    conversation = roster.own_conversation(request.auth.pk, conversation_id)
    return send_words(conversation, words.text, route=words.route, key=words.request_id or "", answers=words.answers)


@conversation_routes.get("/{conversation_id}/relays/{relay_id}", response=Receipt)
def receipt(request: AccountRequest, conversation_id: UUID, relay_id: UUID) -> Relay:
    if found := roster.own_conversation(request.auth.pk, conversation_id).relays.filter(pk=relay_id).first():
        return found
    raise Refusal(404, "no_relay", "That conversation has no relay with that id.")


@question_routes.get("", response=list[Asked])
def open_questions(request: AccountRequest) -> list[Question]:
    """The newest hundred that wait for you, from any of your calls and conversations."""
    return list(questions.waiting(request.auth.pk).order_by("-asked_at")[:MOST_LISTED])


@question_routes.post("/{question_id}/answer", response=Asked)
def answer(request: AccountRequest, question_id: UUID, reply: Reply) -> Question:
    """A permission takes `yes` or `no`."""
    question = questions.own_question(request.auth.pk, question_id)
    answer_question(request.auth, question, Answer(reply.verdict, reply.option, reply.text))
    return question


@switch_routes.get("")
def switches(request: AccountRequest) -> dict[str, bool]:
    return Switches.of(request.auth.pk).positions()


@switch_routes.put("/{name}")
def set_switch(request: AccountRequest, name: str, position: Position) -> dict[str, bool]:
    flip(request.auth.pk, name, on=position.on)
    return switches(request)
