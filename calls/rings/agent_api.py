"""The HTTP faces of `call_me` and `notify_me`: for a token, and for an operator's session."""

from datetime import timedelta

from django.utils import timezone
from ninja import Router

from accounts.auth import AccountRequest, person_or_agent
from accounts.models import Account
from accounts.revocation import unless_revoked
from calls.endings import CallOver
from calls.models import Call
from calls.operators.bridge import SessionKey, SessionRequest
from calls.operators.sessions import Session
from calls.rings import reaching
from calls.room.packets import Json
from voicehook.database import in_database

SESSION_MAY_RING_FOR = timedelta(hours=12)  # after its call
CUT_OFF = ("token_revoked", "signed_out", "ended_by_admin")

router = Router(tags=["Rings"], auth=person_or_agent[0])


@router.post("/call_me")
async def call_me(request: AccountRequest, wish: reaching.CallMe) -> Json:
    """Rings the person, and waits up to `timeout` (at most 600 s) for their answer."""
    return await unless_revoked(request, reaching.call_me(request.auth, wish))


@router.post("/notify_me")
async def notify_me(request: AccountRequest, wish: reaching.NotifyMe) -> Json:
    """A line on the person's pages, devices and webhooks. It does not ring, and takes no answer."""
    return await reaching.notify_me(request.auth, wish)


@router.post("/bridge/call_me", auth=SessionKey())
async def call_me_as_operator(request: SessionRequest, wish: reaching.CallMe) -> Json:
    """Waits 600 s unless told otherwise, since `voicehook-agent` cannot resume."""
    if "timeout" not in wish.model_fields_set:
        wish.timeout = reaching.LONGEST_WAIT_S
    return await reaching.call_me(await person_of(request.auth), wish)


@router.post("/bridge/notify_me", auth=SessionKey())
async def notify_me_as_operator(request: SessionRequest, wish: reaching.NotifyMe) -> Json:
    return await reaching.notify_me(await person_of(request.auth), wish)


# Where the public client sends them over WebRTC.
for name, view in {"call_me": call_me_as_operator, "notify_me": notify_me_as_operator}.items():
    router.post(f"/cli/{name}", auth=SessionKey(), operation_id=f"cli_{name}", url_name=f"cli_{name}")(view)


async def person_of(session: Session) -> Account:
    call = await in_database(Call.objects.select_related("account").get, pk=(await session.record()).call_id)
    if call.reason in CUT_OFF or (call.ended_at and call.ended_at < timezone.now() - SESSION_MAY_RING_FOR):
        raise CallOver(call.reason)
    return call.account
