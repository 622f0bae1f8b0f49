from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.http import HttpRequest
from ninja import Body, Router
from pydantic import Field

from accounts.auth import AccountRequest, person
from accounts.models import Mode, VoiceSettings
from accounts.voice_settings import Language
from calls.actions import issue_ticket, own_call, require_grant
from calls.admission import start_call
from calls.conversations.roster import own_conversation, require_main
from calls.history.api import Calls, list_calls
from calls.invites import invite_url, invited_call
from calls.models import Call
from calls.revoking import require_still_signed_in, tie_to_token
from calls.rings.picking_up import pick_up_or_call
from calls.runtime.languages import warnings_for
from voicehook.addresses import site_url
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema, Text

router = Router(tags=["Calls"], auth=person, by_alias=True)


class NewCall(CamelSchema):
    language: Language | None = None
    conversation_id: UUID | None = Field(None, description="Your turns go to it, and its replies are read aloud.")
    mode: Mode | None = Field(None, description="Without it, the voice settings decide.")
    ring_id: UUID | None = Field(None, description="Accepts that ring. The call opens with what it was for.")


class Admission(CamelSchema):
    call_id: UUID
    ticket: str
    mode: Mode
    invite_url: str
    guest_url: str
    warnings: list[str] = Field(description="What will not work in this call.")


class Guest(CamelSchema):
    room: Annotated[Text, Field(max_length=100)]
    code: Annotated[Text, Field(max_length=200)]
    name: Annotated[Text, Field(min_length=1, max_length=40)]


class GuestAdmission(CamelSchema):
    call_id: UUID
    ticket: str


class Line(CamelSchema):
    id: str = Field(validation_alias="key")
    role: str
    speaker: str
    text: str
    unspoken: str
    at: datetime
    timings_ms: dict[str, int]


class Record(CamelSchema):
    call_id: UUID
    state: str
    reason: str | None
    language: str
    mode: Mode
    started_at: datetime | None
    ended_at: datetime | None
    transcript: list[Line]


def record_of(call: Call) -> dict[str, object]:
    return {**vars(call), "call_id": call.pk, "reason": call.reason or None, "transcript": list(call.lines.values())}


def admission(request: AccountRequest, call: Call, ticket: str) -> dict[str, object]:
    tie_to_token(call, request.token)
    if not request.token:
        require_still_signed_in(call, request.auth)
    site = site_url(request)
    is_ready = call.language == "en" or call.is_duplex
    warnings = [] if is_ready else warnings_for(VoiceSettings.of(request.auth), call.language)
    links = {"invite_url": invite_url(site, call), "guest_url": invite_url(site, call, "guest")}
    return {"call_id": call.pk, "ticket": ticket, "mode": call.mode, "warnings": warnings, **links}


@router.post("/calls", response=Admission)
def create_call(request: AccountRequest, options: Annotated[NewCall | None, Body(None)] = None) -> object:
    """Takes the account's one slot. Open `/ws/voice/<callId>?ticket=…` within 30 s."""
    options, conversation = options or NewCall(), None
    if options.conversation_id:
        require_main(conversation := own_conversation(request.auth.pk, options.conversation_id))
    started = pick_up_or_call(request.auth, options.ring_id, conversation, options.language, options.mode)
    return admission(request, *started)


router.get("/calls", response=Calls)(list_calls)


@router.post("/calls/{call_id}/tickets", response=Admission)
def rejoin_call(request: AccountRequest, call_id: UUID) -> object:
    """A new ticket for a call that is still open: after a reload or a lost connection, or one that an agent made."""
    require_grant(request.auth)
    call = own_call(request.auth, call_id)
    if call.brief:
        raise Refusal(409, "third_party", "That is a call to somebody else. Its transcript will be in your history.")
    if call.state == Call.State.INVITED:
        return admission(request, *start_call(request.auth, invited=call))
    return admission(request, call, issue_ticket(call))


@router.post("/guests", response=GuestAdmission, auth=None)
def join_as_guest(request: HttpRequest, guest: Guest) -> object:
    """`room` and `code` are the two parts of a guest link."""
    call = invited_call(request, guest.room, guest.code, "guest")
    if call.state != Call.State.LIVE:
        raise Refusal(409, "no_human", "The call has not started yet. Try again in a moment.")
    if call.is_duplex:
        raise Refusal(403, "no_guests", "A live call takes no guests, because the model cannot tell voices apart.")
    return {"call_id": call.pk, "ticket": issue_ticket(call, guest.name)}


@router.get("/calls/{call_id}", response=Record)
def call_record(request: AccountRequest, call_id: UUID) -> object:
    return record_of(own_call(request.auth, call_id))
