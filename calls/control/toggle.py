"""`live`: one button that ends the call, or rings for one."""

import contextlib

from accounts.models import Account
from calls.actions import end_calls
from calls.endings import CallOver
from calls.models import Call, Ring
from calls.rings import ringing
from calls.runtime.switchboard import end_room
from voicehook.bridgectl.protocol import Json, Request
from voicehook.database import in_database


def current_call(account: Account) -> Call | None:
    return account.calls.filter(state__in=Call.IN_SLOT).first()


async def live(account: Account, request: Request) -> Json:
    if not (call := await in_database(current_call, account)):
        return {"state": await in_database(_toggle_ring, account), "call_id": None}
    if call.state == Call.State.LIVE:
        with contextlib.suppress(CallOver):
            await end_room(call.pk, "hangup")
    await in_database(end_calls, account.calls.filter(pk=call.pk), "hangup")
    return {"state": "down", "call_id": None}


def _toggle_ring(account: Account) -> str:
    if (ring := ringing.review(account.pk)) and ring.kind == Ring.Kind.REQUESTED:
        ringing.decline(account.pk, ring.pk)
        return "down"
    ringing.ring_on_request(account)
    return "connecting"
