"""The text frames that a person's client may send."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from calls.room.decision import Choice
from voicehook.schema import Text


class Control(BaseModel):
    model_config = ConfigDict(strict=True)


class Played(Control):
    type: Literal["played"]
    ms: float = Field(ge=0, allow_inf_nan=False)


class Typed(Control):
    type: Literal["text"]
    text: Text


class Talk(Control):
    """Push-to-talk."""

    type: Literal["talk"]
    held: bool


class ShareTrace(Control):
    type: Literal["trace"]
    shared: bool


class Ping(Control):
    """A browser cannot see the pings of the socket itself."""

    type: Literal["ping"]


class HangUp(Control):
    type: Literal["hangup"]


class Human(Control):
    mic_muted: bool = False
    speaker_muted: bool = False
    away: bool = False


class HumanData(Control):
    type: Literal["data"]
    topic: Literal["delta.human"]
    payload: Human


class Click(Control):
    get: bool = False
    id: Text = ""
    revision: int | None = None
    verdict: Choice = "option"
    option: int | None = None
    text: Text | None = None


class DecideData(Control):
    type: Literal["data"]
    topic: Literal["delta.decide"]
    payload: Click


class Commit(Control):
    type: Literal["commit"]


class Stop(Control):
    type: Literal["stop"]


class Cancel(Control):
    type: Literal["cancel"]


DICTATION_CONTROLS: TypeAdapter[Control] = TypeAdapter(
    Annotated[Commit | Stop | Cancel | Ping, Field(discriminator="type")]
)
Data = Annotated[HumanData | DecideData, Field(discriminator="topic")]
CONTROLS: TypeAdapter[Control] = TypeAdapter(
    Annotated[Played | Typed | Talk | ShareTrace | Ping | HangUp | Data, Field(discriminator="type")]
)
