"""What operators may send, with the limit of each field. The descriptions are what an MCP agent reads."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AliasChoices, BaseModel, Field, JsonValue, WithJsonSchema, model_validator
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import PydanticSerializationError, to_json

from calls.operators.emoji import EMOJI, listed_emoji
from calls.room.packets import without_none
from calls.room.queue import Mode
from calls.room.scrub import scrubbed
from calls.room.work import fitted_faq
from voicehook.refusal import Refusal
from voicehook.schema import Text, printable

LONGEST_SAY = 4000
LARGEST_PACKET_BYTES = 15_000
MODES: dict[str | None, Mode] = {None: "append", "append": "append", "overwrite": "overwrite", "revise": "revise"}

Name = Annotated[Text, Field(max_length=200)]
Long = Annotated[Text, Field(max_length=LONGEST_SAY)]
Project = Annotated[Text, Field(max_length=40)]
Term = Annotated[Text, Field(min_length=1, max_length=60)]
Emoji = Annotated[str, AfterValidator(listed_emoji), WithJsonSchema({"type": "string", "enum": ["", *EMOJI]})]
Window = Literal["log", "dec", "board", "wrap", "cards", "ring"]


def packet_size(packet: object, advice: str = "") -> int:
    try:
        size = len(to_json(packet))
    except PydanticSerializationError:
        raise Refusal(422, "invalid", "The payload is not valid Unicode, or is nested too deeply.") from None
    if size > LARGEST_PACKET_BYTES:
        raise Refusal(413, "too_large", f"A packet holds at most {LARGEST_PACKET_BYTES} bytes. {advice}".strip())
    return size


class NullIsAbsent(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def without_nulls(cls, fields: Any) -> Any:
        return without_none(fields) if isinstance(fields, dict) else fields


class Join(NullIsAbsent):
    invite_url: Annotated[Text, Field(max_length=2000)] = ""
    room: Name = Field("", description="With `invite`, in place of `invite_url`.")
    invite: Name | None = None
    label: Annotated[Text, Field(max_length=22)] | None = Field(
        None, validation_alias=AliasChoices("label", "name"), description="Your own name; people will call you by it."
    )
    model: Name | None = None
    identity: Annotated[Text, Field(max_length=1000)] | None = Field(None, description="To rejoin as the same agent.")
    username: Project | None = None
    voice: Name | None = Field(None, description="In English: ljspeech, john, kristin, bryce or norman.")
    greet: bool | Long | None = Field(False, description="True for the default greeting, or your own.")
    quiet: bool = Field(False, description="Leaves `share` and `notice` out of the reply.")
    persona: Annotated[Text, Field(max_length=15_000)] | None = None
    force_persona: bool = False
    idle_timeout: float = Field(10, ge=0, le=24 * 60, description="Minutes without a request; 0 is never.")


# Valence and arousal, where an operator gives only the label.
EMOTIONS = {
    "neutral": (0.0, 0.3),
    "joy": (0.8, 0.6),
    "calm": (0.4, 0.1),
    "curious": (0.3, 0.5),
    "excited": (0.7, 0.9),
    "concerned": (-0.4, 0.5),
    "frustrated": (-0.7, 0.8),
    "sad": (-0.7, 0.2),
}
PRESETS = (
    "check", "cross", "question", "bolt", "heart", "loop", "scale", "split3", "arrow_up", "arrow_right",
    "one", "two", "three",
)  # fmt: skip


class Visual(BaseModel):
    emotion: JsonValue = Field(None, description=f"Tints the ring: {', '.join(EMOTIONS)}.")
    shape: JsonValue = Field(None, description=f"A signal drawn in the ring: {', '.join(PRESETS)}. At most one in 2 s.")


class Say(Visual):
    text: Long
    mode: Name | None = Field(
        None, description="append (default) queues it. overwrite and revise replace your says that have not started."
    )
    priority: Literal["normal", "urgent", "interrupt"] | None = Field(None, description="urgent cuts in on any agent.")

    urgent: SkipJsonSchema[bool] = False

    @property
    def is_urgent(self) -> bool:
        return self.urgent or self.priority in ("urgent", "interrupt")


class SentSay(Say):
    """The public client numbers its own says, and repeats a post that may not have arrived."""

    client_seq: int | None = Field(None, validation_alias=AliasChoices("_seq", "client_seq"), ge=0, lt=2**53)
    client_ts: float | None = Field(None, validation_alias=AliasChoices("_ts", "client_ts"), allow_inf_nan=False)


class Send(BaseModel, allow_inf_nan=False):
    topic: Name
    payload: dict[str, JsonValue] = {}
    force: bool = False


class Leave(BaseModel):
    say: Long | None = Field(None, description="A goodbye.")


class Faq(BaseModel):
    q: Long
    a: Long


Items = Annotated[list[Long], Field(max_length=200)]
Faqs = Annotated[list[Faq], Field(max_length=100)]


class Status(NullIsAbsent):
    doing: Long = Field("", validation_alias=AliasChoices("doing", "text"), description="The concrete step you are on.")
    open: Items = Field([], description="What is left, up to 10 items. Questions for the person go to `decide`.")
    done: Items = []
    faq: Faqs = Field([], description="Up to 6 questions that the person may ask next, each with its answer.")
    emoji: Emoji | None = Field(None, description="Your state or mood, shown beside your name.")
    sub: Annotated[Text, Field(min_length=1, max_length=40)] | None = Field(None, description="A helper's own board.")
    project: Project | None = None


class Note(BaseModel):
    text: Annotated[Long, Field(min_length=1)] = Field(description="3 to 8 words.")


class Feed(BaseModel):
    lines: Items
    project: Project | None = None


Option = Annotated[Text, Field(min_length=1, max_length=40)]


class Decide(BaseModel):
    question: Annotated[Text, Field(min_length=1, max_length=160)] | None = None
    options: Annotated[list[Option], Field(max_length=3)] | None = Field(
        None, description="2 or 3. Leave it out for yes or no."
    )
    recommend: int | None = Field(None, ge=0, description="The option you would take, counted from 0.")
    context: Annotated[Text, Field(max_length=1500)] | None = Field(
        None, description="What it is about, and what each answer leads to. Read aloud when the person asks."
    )
    recent: Annotated[Text, Field(max_length=600)] | None = None
    faq: Annotated[list[Faq], Field(max_length=6)] | None = None
    id: Name | None = Field(None, description="To change or delete an open decision of yours.")
    delete: bool = False

    @model_validator(mode="after")
    def is_whole(self) -> Self:
        if not self.id and (self.delete or not self.question):
            raise ValueError("send `question` to ask, or `id` to change or delete")
        if self.options and len(self.options) < 2:
            raise ValueError("options: give 2 or 3, or none for yes or no")
        return self

    def given(self) -> dict[str, Any]:
        """The fields of the decision that were sent. Null clears one, except the question."""
        values = {
            "question": scrubbed(self.question or "", 160),
            "options": tuple(self.options or ()),
            "recommend": self.recommend,
            "context": scrubbed(self.context or "", 1500),
            "recent": scrubbed(self.recent or "", 600),
            "faq": fitted_faq(pair.model_dump() for pair in self.faq or ()),
        }
        sent = self.model_fields_set - (set() if self.question else {"question"})
        return {name: value for name, value in values.items() if name in sent}


class Show(NullIsAbsent):
    kind: Literal["text", "code", "link", "image"] | None = Field(None, description="A link's text is one http(s) URL.")
    title: Annotated[Text, Field(max_length=80)] = ""
    # Not trimmed, because code keeps its indentation.
    text: Annotated[str, Field(max_length=LONGEST_SAY), AfterValidator(printable)] = ""
    image: str | None = Field(None, description="SVG as text (300 KB), or PNG, JPEG or WebP as base64 (1 MB).")
    file_id: Name | None = Field(None, description="An uploaded image, in place of `image`.")
    panel: Literal["board", "log", "cards", "decisions", "none"] | None = Field(None, description="Opens that panel.")
    large: bool = False


class Ui(BaseModel):
    cmd: Literal["window", "layout", "move", "focus"]
    win: Window | None = Field(None, description="log is the activity, dec the decisions, wrap the transcript.")
    state: Literal["open", "close", "min", "medium", "large", "max"] | None = None
    preset: Literal["halves", "quarters", "thirds", "bigmid", "bar"] | None = None
    slot: Literal["l", "m", "r", "b", "tl", "tr", "bl", "br", "main", "side"] | None = None
    project: Project | None = Field(None, description="The project of a board, or `all`.")

    @model_validator(mode="after")
    def is_whole(self) -> Self:
        if missing := [
            name for name in self.fields if name not in self.command and (self.cmd, name) != ("move", "preset")
        ]:
            raise ValueError(f"{self.cmd} needs {' and '.join(missing)}")
        if self.cmd == "window" and self.win == "ring" and self.state not in ("open", "close"):
            raise ValueError("the ring's state is open or close")
        return self

    @property
    def fields(self) -> tuple[str, ...]:
        return {"window": ("win", "state"), "layout": ("preset",), "move": ("win", "slot", "preset")}.get(
            self.cmd, ("project",)
        )

    @property
    def command(self) -> dict[str, str]:
        return {name: value for name in ("cmd", *self.fields) if (value := getattr(self, name))}


class Data(BaseModel, allow_inf_nan=False):
    to: Name = Field(description="An agent's label or identity, or * for all other agents.")
    kind: Literal["json", "text", "file"]
    payload: JsonValue = Field(None, description="For a file, base64. The whole packet holds at most 15 KB.")
    file_id: Name | None = Field(None, description="From POST /api/bridge/upload, in place of `payload`.")
    name: Name | None = None
    mime: Name | None = None
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,64}$")] | None = None


class Fix(BaseModel):
    wrong: Term
    right: Term


class Vocab(NullIsAbsent):
    terms: Annotated[list[Term], Field(max_length=200)] = []
    fixes: Annotated[list[Fix], Field(max_length=200)] = Field([], description="Mishearings to correct from now on.")


class VoiceNames(BaseModel):
    names: dict[Annotated[int, Field(ge=1, le=9999)], Annotated[Text, Field(min_length=1, max_length=40)]] = Field(
        max_length=50, description='By voice number, such as {"1": "Ada"}. Replaces all names; {} takes them back.'
    )
