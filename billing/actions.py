"""Changes to an account's money. An admin's go into the admin's log, whichever face they came through."""

from django.contrib.admin.models import CHANGE, LogEntry
from django.utils import timezone

from accounts.models import Account
from billing.ledger import locked, settle_locked
from billing.limits import standings
from billing.models import Budget, Receipt, Report, Reservation, TopUp
from billing.money import exact
from voicehook.refusal import Refusal


def record_cost(report: Report) -> tuple[Receipt, bool]:
    """A single cost that has already arisen, so no limit refuses it. Returns its receipt, and whether that is new."""
    identity = {"account_id": report.account_id, "key": report.key}
    receipts = Receipt.objects.filter(**identity)
    with locked(report.account_id) as budget:
        if earlier := receipts.first():
            return earlier, False
        if not Report.objects.filter(**identity).exists():
            report.save()
        settle_locked(budget)
    if receipt := receipts.first():
        return receipt, True
    raise Refusal(503, "usage_unavailable", "The cost is stored, but could not be charged yet. An admin must check it.")


def set_limits(account_id: int, *, by: Account, **limits: int | None) -> None:
    """Takes `limit_microusd`, `allowance_microusd` or both."""
    with locked(account_id) as budget:
        settle_locked(budget)
        for field, amount in limits.items():
            name = Budget._meta.get_field(field).verbose_name  # type: ignore[union-attr]
            _log(budget, by, f"Changed the {name} from {exact(getattr(budget, field))} to {exact(amount)}.")
            setattr(budget, field, amount)
        budget.save()


def reset_month(account_id: int, *, by: Account) -> None:
    """The limit counts from zero again. Nothing is deleted."""
    with locked(account_id) as budget:
        settle_locked(budget)
        (standing,) = standings([budget])
        _log(budget, by, f"Reset the month at {exact(standing.spent)}.")
        budget.baseline_month, budget.baseline_microusd = standing.month, standing.month_total
        budget.save()


def top_up(account_id: int, microusd: int, *, by: Account) -> None:
    """The first top-up opens the wallet."""
    with locked(account_id) as budget:
        settle_locked(budget)
        TopUp.objects.create(account_id=account_id, microusd=microusd, by=by.username)
        budget.wallet_microusd = (budget.wallet_microusd or 0) + microusd
        budget.save()
        _log(budget, by, f"Topped up by {exact(microusd)} to {exact(budget.wallet_microusd)}.")


def close_wallet(account_id: int, *, by: Account) -> None:
    with locked(account_id) as budget:
        settle_locked(budget)
        if budget.wallet_microusd is not None:
            TopUp.objects.create(account_id=account_id, microusd=-budget.wallet_microusd, by=by.username)
            _log(budget, by, f"Closed the wallet at {exact(budget.wallet_microusd)}.")
            budget.wallet_microusd = None
            budget.save()


def clear_latch(account_id: int, missing_microusd: int = 0, *, by: Account) -> None:
    """`missing_microusd` is what the provider billed and the ledger lacks. It is charged now."""
    with locked(account_id) as budget:
        if not standings([budget])[0].is_latched:
            return
        now = timezone.now()
        if missing_microusd:
            Report.objects.create(
                account_id=account_id,
                key=f"reconciled:{now.isoformat()}",
                origin=f"admin:{by.pk}",
                provider="reconciled",
                item="missing charge",
                cost_microusd=missing_microusd,
            )
        settle_locked(budget)
        if Report.objects.filter(account_id=account_id).exists():
            raise Refusal(503, "usage_unavailable", f"A charge to {budget.account} still cannot be written.")
        Reservation.objects.filter(account_id=account_id, lapses_at__lt=now).delete()
        budget.latched_at = None
        budget.save()
        _log(budget, by, f"Cleared the latch, and charged {exact(missing_microusd)}.")


def _log(budget: Budget, by: Account, message: str) -> None:
    LogEntry.objects.log_actions(by.pk, [budget], CHANGE, message)
