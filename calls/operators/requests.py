"""What operators may send, with the limit of each field."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, Field

from calls.room.queue import Mode
from voicehook.schema import Text

LONGEST_SAY = 4000


class Invite(BaseModel):
    room: Annotated[Text, Field(max_length=100)] = ""
    op_invite: Annotated[Text, Field(max_length=200)] = ""


class Join(BaseModel):
    invite_url: Annotated[Text, Field(max_length=2000)] = ""
    room: Annotated[Text, Field(max_length=100)] = ""
    invite: Annotated[Text, Field(max_length=200)] | None = None
    label: Annotated[Text, Field(max_length=22)] | None = Field(None, validation_alias=AliasChoices("label", "name"))
    model: Annotated[Text, Field(max_length=100)] | None = None
    identity: Annotated[Text, Field(max_length=1000)] | None = None
    greet: bool | Annotated[Text, Field(max_length=LONGEST_SAY)] | None = False
    idle_timeout: float = Field(10, ge=0, le=24 * 60, description="Minutes without a request; 0 is never.")


class Say(BaseModel):
    text: Annotated[Text, Field(max_length=LONGEST_SAY)]
    mode: Annotated[Text, Field(max_length=20)] | None = Field(None, description="append, overwrite or revise")
    priority: Literal["normal", "urgent", "interrupt"] | None = None
    urgent: bool = False
    # The public client numbers its own says, and repeats a post that may not have arrived.
    client_seq: int | None = Field(None, validation_alias=AliasChoices("_seq", "client_seq"), ge=0, lt=2**53)
    client_ts: float | None = Field(None, validation_alias=AliasChoices("_ts", "client_ts"), allow_inf_nan=False)

    @property
    def is_urgent(self) -> bool:
        return self.urgent or self.priority in ("urgent", "interrupt")

    @property
    def queue_mode(self) -> Mode | None:
        modes: dict[str | None, Mode] = {
            None: "append",
            "append": "append",
            "overwrite": "overwrite",
            "revise": "revise",
        }
        return modes.get(self.mode)


class Send(BaseModel):
    topic: Annotated[Text, Field(max_length=100)]
    payload: dict[str, Any] = {}
    force: bool = False


class Leave(BaseModel):
    say: Annotated[Text, Field(max_length=LONGEST_SAY)] | None = None
