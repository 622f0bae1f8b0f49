"""What the actions take."""

from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, Field, StrictBool, StrictInt, model_validator

from calls.conversations.relays import LONGEST_WORDS
from voicehook.bridgectl import wire
from voicehook.bridgectl.protocol import Request
from voicehook.schema import Text, validating

Payload = TypeVar("Payload", bound=BaseModel)


class Target(wire.Target):
    pid: StrictInt | None = Field(None, gt=0, lt=2**31)

    @model_validator(mode="after")
    def tells_forks_apart(self) -> Self:
        if self.agent == "claude" and not self.pid:
            raise ValueError("a Claude session needs its pid, since a resumed one runs under the same id")
        return self


class Status(BaseModel):
    skip: StrictInt = Field(0, ge=0, lt=2**31)


class Brief(BaseModel):
    target: Target | None = None


class History(BaseModel):
    target: Target
    before: Annotated[StrictInt, Field(ge=0)] | None = None


class Switch(BaseModel):
    name: str
    on: StrictBool


class Words(BaseModel):
    target: Target
    text: Annotated[Text, Field(min_length=1, max_length=LONGEST_WORDS)]
    route: wire.Route | None = None


class Approval(BaseModel):
    approval_id: str
    verdict: Literal["allow", "deny", "ask"]


class Binding(BaseModel):
    token: Text | None = None
    cancel: StrictBool = False


def read(shape: type[Payload], request: Request) -> Payload:
    with validating(reason="invalid_payload"):
        return shape.model_validate(request.payload or {})
