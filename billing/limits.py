"""What an account may still spend.

The monthly limit caps all that it spends. With an allowance or a wallet, it can also spend only what those hold.
Days and months are UTC's, and are read off the clock, so nothing has to run for them to begin.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

from django.db.models import Q, Sum
from django.utils import timezone

from billing.ledger import settle
from billing.models import Budget, DayTotal, Reservation
from billing.money import dollars
from voicehook.refusal import Refusal


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def month_after(day: date) -> date:
    return (day.replace(day=1) + timedelta(days=31)).replace(day=1)


class OverLimit(Refusal):
    def __init__(self, reason: str, detail: str, resets_at: datetime | None) -> None:
        super().__init__(402, reason, detail)
        self.facts = {"resetsAt": resets_at}


@dataclass
class Standing:
    """An account's money at one moment, in micro-USD. None means that there is no such bound."""

    budget: Budget
    today: date
    month_total: int = 0
    free_used: int = 0
    reserved: int = 0
    has_lapsed_work: bool = False

    @property
    def month(self) -> date:
        return self.today.replace(day=1)

    @property
    def resets_at(self) -> datetime:
        return midnight(month_after(self.today))

    @property
    def renews_at(self) -> datetime | None:
        return midnight(self.today + timedelta(days=1)) if self.budget.allowance_microusd else None

    @property
    def spent(self) -> int:
        """What counts against the monthly limit."""
        return self.month_total - (self.budget.baseline_microusd if self.budget.baseline_month == self.month else 0)

    @property
    def month_left(self) -> int | None:
        limit = self.budget.limit_microusd
        return None if limit is None else max(0, limit - self.spent)

    @property
    def free_left(self) -> int | None:
        allowance = self.budget.allowance_microusd
        return None if allowance is None else max(0, allowance - self.free_used)

    @property
    def left(self) -> int | None:
        prepaid = (self.free_left or 0) + max(0, self.budget.wallet_microusd or 0) if self.budget.is_prepaid else None
        return min((bound for bound in (self.month_left, prepaid) if bound is not None), default=None)

    @property
    def headroom(self) -> int | None:
        return None if self.left is None else max(0, self.left - self.reserved)

    @property
    def bound(self) -> str:
        """What will stop the account first, as a refusal's reason."""
        return "monthly_limit" if self.left == self.month_left else "no_credit"

    @property
    def is_latched(self) -> bool:
        return self.has_lapsed_work or self.budget.latched_at is not None

    def refusal(self, needed: int) -> Refusal | None:
        """Free work needs 0, and is refused only once nothing is left."""
        if needed and self.is_latched:
            detail = "A charge to this account could not be written. Paid work waits until an admin has checked it."
            return Refusal(503, "usage_unavailable", detail)
        if self.left is None or (self.left and needed <= (self.headroom or 0)):
            return None
        held = f" Work under way holds {dollars(self.reserved)}." if self.reserved else ""
        if self.bound == "no_credit":
            renewal = " Its free allowance starts again at midnight UTC." if self.renews_at else ""
            detail = f"This account has too little credit.{held}{renewal} An admin can top it up."
            return OverLimit(self.bound, detail, self.renews_at)
        limit = self.budget.limit_microusd or 0
        renewal = f" It starts again on {self.resets_at:%Y-%m-%d} at 00:00 UTC." if limit else ""
        detail = f"This account has reached its monthly limit of {dollars(limit)}.{held}{renewal}"
        return OverLimit(self.bound, f"{detail} An admin can raise it.", self.resets_at)


def standings(budgets: Sequence[Budget], *, but_for: UUID | None = None) -> list[Standing]:
    """In two queries, neither of which reads a receipt. `but_for` is a reservation to leave out."""
    now = timezone.now()
    today = now.date()
    found = {budget.pk: Standing(budget, today) for budget in budgets}
    month = DayTotal.objects.filter(account__in=list(found), day__gte=today.replace(day=1), day__lt=month_after(today))
    sums = {"cost": Sum("cost_microusd"), "free": Sum("free_microusd", filter=Q(day=today))}
    for account_id, cost, free in month.values_list("account").annotate(**sums):
        found[account_id].month_total, found[account_id].free_used = cost, free or 0
    for reservation in Reservation.objects.filter(Q(is_billed=True) | Q(lapses_at__gte=now), account__in=list(found)):
        if reservation.pk != but_for:
            found[reservation.account_id].reserved += reservation.microusd
            found[reservation.account_id].has_lapsed_work |= reservation.lapses_at < now
    return list(found.values())


def standing_of(account_id: int) -> Standing:
    settle(account_id)
    return standings([Budget.of(account_id)])[0]


def admit(account_id: int, needed: int = 0) -> None:
    """An early answer, which holds nothing. Paid work then reserves on a `Tab`."""
    if refusal := standing_of(account_id).refusal(needed):
        raise refusal
