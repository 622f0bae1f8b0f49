from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import UUID

from ninja import Query
from pydantic import Field

from accounts.auth import AccountRequest
from billing.ledger import costs_of
from calls.models import Call
from voicehook.schema import CamelSchema

EPOCH, TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


class ListedCall(CamelSchema):
    call_id: UUID
    state: str
    reason: str | None
    language: str
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    seconds: int
    cost_microusd: int


class Calls(CamelSchema):
    items: list[ListedCall]
    next: int | None = Field(description="`before` for the next page.")


def list_calls(
    request: AccountRequest,
    before: Annotated[int | None, Query(ge=0, lt=2**53)] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> object:
    """Your calls, newest first. Calls that are made or deleted meanwhile do not shift the pages."""
    calls = request.auth.calls.order_by("-created_at")
    found = list((calls if before is None else calls.filter(created_at__lt=EPOCH + before * TICK))[: limit + 1])
    costs = costs_of(call.origin for call in found)
    return {
        "items": [_listed(call, costs.get(call.origin, 0)) for call in found[:limit]],
        "next": (found[limit - 1].created_at - EPOCH) // TICK if len(found) > limit else None,
    }


def _listed(call: Call, cost: int) -> dict[str, object]:
    return {
        **vars(call),
        "call_id": call.pk,
        "reason": call.reason or None,
        "seconds": call.seconds,
        "cost_microusd": cost,
    }
