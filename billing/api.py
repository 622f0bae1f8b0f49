from datetime import datetime
from typing import Annotated

from ninja import Query, Router
from pydantic import Field

from accounts.auth import AccountRequest, person, person_or_scope
from accounts.models import Account, Token
from billing.actions import record_cost, reset_month
from billing.ledger import settle
from billing.limits import standing_of
from billing.models import Receipt, Report
from billing.money import MICRO
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema, Text

router = Router(tags=["Spending"], auth=person, by_alias=True)

LARGEST_COST = 100_000 * MICRO


class Spend(CamelSchema):
    spent_microusd: int = Field(description="This UTC month, since its last reset.")
    limit_microusd: int | None
    resets_at: datetime
    month_total_microusd: int = Field(description="This UTC month, whatever was reset.")
    allowance_microusd: int | None
    free_left_microusd: int | None
    wallet_microusd: int | None
    reserved_microusd: int
    headroom_microusd: int | None = Field(description="What new work may cost. Null if nothing bounds it.")
    latched: bool


class Charge(CamelSchema):
    id: int
    key: str
    at: datetime
    origin: str
    provider: str
    item: str
    quantity: int
    unit: str
    cost_microusd: int
    free_microusd: int
    wallet_microusd: int


class Charges(CamelSchema):
    items: list[Charge]
    next: int | None = Field(description="`before` for the next page.")


class OutsideCost(CamelSchema):
    event_id: Annotated[Text, Field(min_length=1, max_length=200)]
    provider: Annotated[Text, Field(min_length=1, max_length=64)]
    item: Annotated[Text, Field(min_length=1, max_length=100)]
    cost_microusd: Annotated[int, Field(strict=True, ge=0, le=LARGEST_COST)]


class Done(CamelSchema):
    ok: bool = True


class Recorded(Done):
    duplicate: bool
    receipt: Charge


def readable_account(request: AccountRequest, user_id: int) -> int:
    if user_id == request.auth.pk:
        return user_id
    if not request.auth.is_superuser:
        raise Refusal(403, "admin_only", "Only an admin may see what another account has spent.")
    if not Account.objects.filter(pk=user_id).exists():
        raise Refusal(404, "no_account", "There is no account with that id.")
    return user_id


@router.get("/users/{user_id}/spend", response=Spend)
def spend(request: AccountRequest, user_id: int) -> Spend:
    standing = standing_of(readable_account(request, user_id))
    return Spend(
        spent_microusd=standing.spent,
        limit_microusd=standing.budget.limit_microusd,
        resets_at=standing.resets_at,
        month_total_microusd=standing.month_total,
        allowance_microusd=standing.budget.allowance_microusd,
        free_left_microusd=standing.free_left,
        wallet_microusd=standing.budget.wallet_microusd,
        reserved_microusd=standing.reserved,
        headroom_microusd=standing.headroom,
        latched=standing.is_latched,
    )


@router.get("/users/{user_id}/usage", response=Charges)
def usage(
    request: AccountRequest,
    user_id: int,
    before: Annotated[int | None, Query(ge=1)] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> object:
    """Receipts, newest first."""
    settle(readable_account(request, user_id))
    receipts = Receipt.objects.filter(account=user_id).order_by("-pk")
    found = list((receipts.filter(pk__lt=before) if before else receipts)[: limit + 1])
    return {"items": found[:limit], "next": found[limit - 1].pk if len(found) > limit else None}


@router.post("/users/{user_id}/usage/reset", response=Done)
def reset_usage(request: AccountRequest, user_id: int) -> Done:
    """Lets the monthly limit count from zero. Nothing is deleted."""
    if not request.auth.is_superuser:
        raise Refusal(403, "admin_only", "Only an admin may reset a month.")
    reset_month(readable_account(request, user_id), by=request.auth)
    return Done()


@router.post("/usage/costs", response=Recorded, auth=person_or_scope(Token.Scope.COSTS))
def record_outside_cost(request: AccountRequest, cost: OutsideCost) -> object:
    """Charges the caller's account, once for each `eventId`. A repeat gets the first receipt back."""
    origin = f"token:{request.token.name or request.token.pk}" if request.token else "browser"
    fields = cost.model_dump(exclude={"event_id"})
    receipt, is_new = record_cost(Report(account=request.auth, key=f"outside:{cost.event_id}", origin=origin, **fields))
    return {"duplicate": not is_new, "receipt": receipt}
