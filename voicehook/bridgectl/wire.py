"""What a machine and the server tell each other, under `/api/machines/<key>/`.

A machine reports how its sessions are, not what happened to them, so any report may safely be sent again.
"""

import re
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field

from voicehook.schema import Text

LONGEST_MESSAGE = 100_000
LONGEST_QUESTION = 20_000
MOST_MESSAGES = 500  # of one session in one report
MOST_SESSIONS = 1000
MOST_QUESTIONS = 20
LONGEST_WAIT_S = 25

# Control, zero-width and direction characters, with which a command could look like another.
INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]")


def escaped(text: str) -> str:
    return INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _escaped(value: object) -> object:
    return escaped(value) if isinstance(value, str) else value


Exact = Annotated[str, Field(max_length=LONGEST_QUESTION), BeforeValidator(_escaped)]
Key = Annotated[str, Field(pattern=r"^[!-~]{1,128}$")]
Name = Annotated[Text, Field(max_length=80)]
Route = Literal["deliver", "supplement"]
Outcome = Literal["delivered", "failed", "held", "unknown"]


class Target(BaseModel):
    """A resumed session may run in two processes at once, and then only the pid tells them apart."""

    model_config = ConfigDict(frozen=True, from_attributes=True)

    agent: str = Field(pattern=r"^[a-z][a-z0-9_-]{0,31}$")
    session_id: str = Field(pattern=r"^[!-9;-~]{1,128}$")  # no colon, which divides a written address
    pid: int | None = Field(None, gt=0, lt=2**31)


class Message(BaseModel):
    """Something that the person or the agent said. Words that came as a relay are in the journal already."""

    key: Key  # a message whose key is known is skipped
    role: Literal["user", "assistant"]
    text: Annotated[Text, Field(min_length=1, max_length=LONGEST_MESSAGE)]
    at: AwareDatetime


class Option(BaseModel):
    text: Annotated[Text, Field(min_length=1, max_length=400)]
    description: Annotated[Text, Field(max_length=2000)] = ""
    recommended: bool = False


class Ask(BaseModel):
    key: Key  # never used twice: a request gets one decision
    kind: Literal["decision", "permission"]
    text: Exact  # the question; or the command, path or address, as the tool got it and not as a model describes it
    tool: Name = ""
    context: Exact = ""  # shown beside it, such as a diff
    options: list[Option] = Field([], max_length=12)
    answerable: bool = True


class Session(BaseModel):
    target: Target
    ended: bool = False
    parent: Target | None = None
    headless: bool = False
    project: Name = ""
    task: Name = ""
    workspace: Annotated[Text, Field(max_length=4096)] = ""
    working: bool = False
    activity: Annotated[Text, Field(max_length=160)] = ""  # a description, never a command or a file's contents
    awaiting: Literal["", "peer", "child"] = ""  # its turn is over, but its work is not
    awaited: Name = ""  # empty for a background command, which may never end, and which no callback waits for
    takes_words: bool = False  # they would start a turn now
    takes_supplement: bool = False  # they would join the running turn now
    unreadable: bool = False  # what it said could not be read
    stop_key: Key | Literal[""] = ""  # changes whenever a turn ends, however short it was
    interrupted: bool = False  # its last turn was stopped at the terminal, and left `stop_key` as it was
    questions: list[Ask] = Field([], max_length=MOST_QUESTIONS)  # all that are open; any other is withdrawn
    messages: list[Message] = Field([], max_length=MOST_MESSAGES)  # new ones, oldest first


class Report(BaseModel):
    name: Annotated[Text, Field(min_length=1, max_length=60)]  # of the machine
    sessions: list[Session] = Field([], max_length=MOST_SESSIONS)
    alive: list[Target] | None = Field(None, max_length=MOST_SESSIONS)  # if given, the machine's others have ended


class Answer(BaseModel):
    key: str
    verdict: Literal["yes", "no", "option", "other", "ask"]  # `ask` leaves a permission to its terminal
    option: int | None = None


class Delivery(BaseModel):
    """It is handed out once, and again only after a receipt that says `failed`."""

    id: UUID
    target: Target
    text: str  # the person's words; for an answer, the chosen option or their own
    route: Route
    answer: Answer | None = None


class Receipt(BaseModel):
    """`failed` promises that the agent did not get it. Follow it with a report, which opens the way again.

    Any receipt goes before the report that ends the turn which its words began.
    """

    id: UUID
    outcome: Outcome
    evidence: Annotated[Text, Field(max_length=200)] = ""
