"""The operator protocol's names for starting a call in live mode."""

from typing import Annotated

from django.http import HttpRequest
from ninja import Body, Router, Schema
from pydantic import Field

from accounts.auth import AccountRequest, TokenAuth
from accounts.models import InstanceSettings, Mode
from calls.actions import TICKET_LIFETIME
from calls.admission import start_call
from calls.invites import invite_url
from calls.revoking import tie_to_token
from calls.room.roster import DELTA
from calls.runtime.duplex.offer import live_providers
from calls.runtime.switchboard import owner_identity
from voicehook.addresses import site_url
from voicehook.schema import Text

router = Router(tags=["Calls"])


class Availability(Schema):
    available: bool


class Host(Schema):
    identity: Annotated[Text, Field(max_length=128)] = Field("", description="The answer has the one that counts.")
    ttl_seconds: int | None = Field(None, gt=0, description="The answer's `expires_in` is the one that counts.")


class HostCall(Schema):
    token: str = Field(description="The ticket.")
    url: str = Field(description="The audio socket. Add `?ticket=<token>`.")
    room: str
    identity: str
    invite_url: str
    expires_in: int
    agent: str
    call_id: str


@router.get("/live/status", response=Availability, auth=None)
def live_status(request: HttpRequest) -> object:
    """Whether this server offers live mode."""
    has_provider = any(not provider.lacks_key for provider in live_providers())
    return {"available": has_provider and InstanceSettings.current().voice_enabled}


@router.post("/live-room", response=HostCall, auth=TokenAuth())
def live_room(request: AccountRequest, host: Annotated[Host | None, Body(None)] = None) -> object:
    """Like `POST /voice/calls` with `mode: "live"`. It spends money, so an agent's token cannot ask for it."""
    call, ticket = start_call(request.auth, mode=Mode.LIVE)
    tie_to_token(call, request.token)
    site = site_url(request)
    return {
        "token": ticket,
        "url": f"ws{site.removeprefix('http')}/ws/voice/{call.pk}",
        "room": call.slug,
        "identity": owner_identity(call),
        "invite_url": invite_url(site, call),
        "expires_in": TICKET_LIFETIME.seconds,
        "agent": DELTA,
        "call_id": str(call.pk),
    }
