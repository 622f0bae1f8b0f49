"""`live`: one button that ends the call, or starts one."""

import contextlib

from asgiref.sync import async_to_sync

from accounts.models import Account
from calls.actions import end_calls
from calls.endings import CallOver
from calls.models import Call
from calls.rings.ringing import ring_on_request
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room
from voicehook.bridgectl.protocol import Json, Request


def current_call(account: Account) -> Call | None:
    return account.calls.filter(state__in=[Call.State.RESERVED, Call.State.LIVE]).first()


def live(account: Account, request: Request) -> Json:
    if not (call := current_call(account)):
        ring_on_request(account)
        return {"state": "connecting", "call_id": None}
    if call.state == Call.State.LIVE:
        with contextlib.suppress(CallOver):
            async_to_sync(_hang_up)(call.pk)
    end_calls(account.calls.filter(pk=call.pk), "hangup")
    return {"state": "down", "call_id": None}


@in_room
async def _hang_up(live: LiveRoom) -> None:
    await live.end("hangup")
