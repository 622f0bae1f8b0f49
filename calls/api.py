from datetime import datetime
from typing import Annotated
from uuid import UUID

from ninja import Body, Router
from pydantic import Field

from accounts.auth import AccountRequest, person
from accounts.voice_settings import Language
from calls.actions import issue_ticket, own_call, require_grant
from calls.admission import start_call
from calls.invites import invite_url, site_url
from calls.models import Call
from voicehook.schema import CamelSchema

router = Router(tags=["Calls"], auth=person, by_alias=True)


class NewCall(CamelSchema):
    language: Language | None = None


class Admission(CamelSchema):
    call_id: UUID
    ticket: str
    invite_url: str


class Line(CamelSchema):
    id: str = Field(validation_alias="key")
    role: str
    speaker: str
    text: str
    unspoken: str
    at: datetime
    timings_ms: dict[str, int]


class Record(CamelSchema):
    call_id: UUID = Field(validation_alias="id")
    state: str
    reason: str | None
    language: str
    started_at: datetime | None
    ended_at: datetime | None
    transcript: list[Line] = Field(validation_alias="lines")

    @staticmethod
    def resolve_reason(call: Call) -> str | None:
        return call.reason or None


def admission(request: AccountRequest, call: Call, ticket: str) -> dict[str, object]:
    return {"call_id": call.pk, "ticket": ticket, "invite_url": invite_url(site_url(request), call)}


@router.post("/calls", response=Admission)
def create_call(request: AccountRequest, options: Annotated[NewCall | None, Body(None)] = None) -> object:
    """Takes the account's one slot. Open `/ws/voice/<callId>?ticket=…` within 30 s."""
    return admission(request, *start_call(request.auth, options.language if options else None))


@router.post("/calls/{call_id}/tickets", response=Admission)
def rejoin_call(request: AccountRequest, call_id: UUID) -> object:
    """A new ticket for a call that is still open, after a reload or a lost connection."""
    require_grant(request.auth)
    call = own_call(request.auth, call_id)
    return admission(request, call, issue_ticket(call))


@router.get("/calls/{call_id}", response=Record)
def call_record(request: AccountRequest, call_id: UUID) -> Call:
    return own_call(request.auth, call_id)
