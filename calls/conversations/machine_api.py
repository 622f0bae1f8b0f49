"""The face for an agent's machine. Waiting takes nothing, so a laptop that sleeps in mid-wait swallows no words."""

import asyncio
import contextlib
from typing import Annotated
from uuid import UUID, uuid4

from django.http import HttpRequest
from ninja import Path, Query, Router
from ninja.security import HttpBearer

from accounts.auth import AccountRequest, TokenAuth
from accounts.models import Account, Token
from accounts.revocation import unless_revoked
from calls.conversations import relays, reports
from calls.models import Machine
from calls.room.packets import Json
from voicehook import news
from voicehook.bridgectl import wire
from voicehook.database import in_database

MachineKey = Annotated[str, Path(pattern=r"^[\w-]{1,64}$")]
MAY_FREE_A_RELAY = ("conversation", "relay")


class MachineRequest(AccountRequest):
    token: Token


class MachineToken(HttpBearer):
    async def authenticate(self, request: HttpRequest, token: str) -> Account | None:
        return await in_database(TokenAuth(agents_too=True).authenticate, request, token)


router = Router(tags=["Machines"], auth=MachineToken())


@router.post("/{key}/report")
async def report(request: MachineRequest, key: MachineKey, report: wire.Report) -> Json:
    """How this machine's sessions are now. The first report makes the machine known under `key`."""
    await in_database(lambda: reports.take_report(reports.check_in(request.token, key, report.name), report))
    return {"ok": True}


@router.get("/{key}/wait")
async def wait(
    request: MachineRequest,
    key: MachineKey,
    timeout_s: Annotated[float, Query(wire.LONGEST_WAIT_S, alias="timeout", ge=0, le=wire.LONGEST_WAIT_S)],
) -> Json:
    """Returns as soon as there are deliveries to take. A machine that stops asking shows as offline."""
    machine = await in_database(reports.check_in, request.token, key)
    return {"ready": await unless_revoked(request, _has_deliveries(machine, timeout_s))}


@router.post("/{key}/deliveries", response=list[wire.Delivery])
async def deliveries(request: MachineRequest, key: MachineKey, request_id: UUID | None = None) -> list[wire.Delivery]:
    """Takes them, oldest first. Send a receipt for each. If no answer comes, ask again with the same `request_id`."""
    return await in_database(lambda: relays.take(reports.check_in(request.token, key), request_id or uuid4()))


@router.post("/{key}/receipts")
async def receipt(request: MachineRequest, key: MachineKey, receipt: wire.Receipt) -> Json:
    await in_database(lambda: relays.note_receipt(reports.check_in(request.token, key), receipt))
    return {"ok": True}


async def _has_deliveries(machine: Machine, within_s: float) -> bool:
    async with news.listening(machine.account_id) as unread:
        is_ready = relays.ready_for(machine).exists
        ready = await in_database(is_ready)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                while not ready:
                    await news.wait_for(unread, MAY_FREE_A_RELAY)
                    ready = await in_database(is_ready)
    return ready
