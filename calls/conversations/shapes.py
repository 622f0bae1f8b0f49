"""How conversations look to REST clients, and in the news."""

from datetime import datetime
from uuid import UUID

from pydantic import AliasPath, Field

from calls.models import Conversation, Question, Relay
from voicehook import news
from voicehook.schema import CamelSchema


class Row(CamelSchema):
    id: UUID
    name: str
    project: str
    agent: str
    address: str
    workspace: str
    machine_id: int | None
    machine_name: str = Field("", validation_alias=AliasPath("machine", "name"))
    parent_id: UUID | None
    headless: bool
    is_assistant: bool
    state: str
    awaited: str
    activity: str
    newest_line: str
    entry_count: int
    stop_key: str
    focus: bool
    online: bool
    takes_words: bool
    takes_supplement: bool
    last_activity_at: datetime
    ended_at: datetime | None


class Asked(CamelSchema):
    id: UUID
    kind: str
    call_id: UUID | None
    conversation_id: UUID | None
    number: int
    asker_label: str
    tool: str
    text: str
    options: list[str]
    descriptions: list[str]
    recommend: int | None
    context: str
    answerable: bool
    asked_at: datetime
    state: str
    verdict: str
    option: int | None
    answer: str


class Receipt(CamelSchema):
    id: UUID
    conversation_id: UUID
    question_id: UUID | None
    route: str
    state: str = Field(description="retained, pending, delivered or reported_failed. Only one of them means arrived.")
    reason: str
    outcome: str = Field(description="What the last attempt proved. Empty if there was none.")
    evidence: str


class CallCard(CamelSchema):
    id: UUID
    state: str
    started_at: datetime | None
    ended_at: datetime | None


class Answered(CamelSchema):
    kind: str
    text: str


class JournalEntry(CamelSchema):
    ordinal: int
    role: str
    text: str
    at: datetime
    unsent: bool
    relay: Receipt | None
    answers: Answered | None = Field(None, validation_alias=AliasPath("relay", "question"))
    call: CallCard | None


def _publish(account_id: int, kind: str, shape: CamelSchema) -> None:
    news.publish(account_id, kind, **{kind: shape.model_dump(by_alias=True)})


def tell_of_conversation(conversation: Conversation) -> None:
    _publish(conversation.account_id, "conversation", Row.model_validate(conversation))


def tell_of_question(question: Question) -> None:
    _publish(question.account_id, "question", Asked.model_validate(question))


def tell_of_relay(relay: Relay) -> None:
    _publish(relay.conversation.account_id, "relay", Receipt.model_validate(relay))
