"""Turns reports into receipts and totals.

A report is a row first, so it survives a crash. Celery settles it within seconds, and so does anyone who is about
to judge or show the account's money. Settling deletes the row in the transaction that charges it.
"""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from datetime import UTC

from django.db import transaction
from django.db.models import F, Sum
from django.utils import timezone

from billing.models import Budget, Checkpoint, DayTotal, OriginTotal, Receipt, Report, Unit

log = logging.getLogger(__name__)


@contextlib.contextmanager
def locked(account_id: int) -> Iterator[Budget]:
    with transaction.atomic():
        yield Budget.objects.select_for_update().get_or_create(account_id=account_id)[0]


def settle(account_id: int) -> None:
    if Report.objects.filter(account_id=account_id).exists():
        with locked(account_id) as budget:
            settle_locked(budget)


def settle_locked(budget: Budget) -> None:
    """A report that cannot be charged stays, to be tried again, and latches the account."""
    for report in Report.objects.filter(account_id=budget.pk).order_by("pk"):
        try:
            with transaction.atomic():
                _charge(budget, report)
                report.delete()
        except Exception:
            budget.refresh_from_db()
            if not budget.latched_at:
                log.exception("Cannot charge account %s, so its paid work is blocked", budget.pk)
                budget.latched_at = timezone.now()
                budget.save(update_fields=["latched_at"])


def costs_of(origins: Iterable[str]) -> dict[str, int]:
    """In one query. An origin that has used nothing is left out."""
    totals = OriginTotal.objects.filter(origin__in=list(origins))
    return dict(totals.values_list("origin").annotate(Sum("cost_microusd")))


def _charge(budget: Budget, report: Report) -> None:
    if (receipt := _receipt_for(report)) is None:
        return
    cost, day = receipt.cost_microusd, receipt.at.astimezone(UTC).date()
    if cost and budget.allowance_microusd:
        totals = DayTotal.objects.filter(account_id=budget.pk, day=day)
        used = totals.aggregate(free=Sum("free_microusd", default=0))["free"]
        receipt.free_microusd = min(cost, max(0, budget.allowance_microusd - used))
    if cost > receipt.free_microusd and budget.wallet_microusd is not None:
        receipt.wallet_microusd = cost - receipt.free_microusd
        budget.wallet_microusd -= receipt.wallet_microusd
        budget.save(update_fields=["wallet_microusd"])
    receipt.save()
    _add(
        DayTotal,
        {"account_id": budget.pk, "day": day, "provider": receipt.provider},
        cost_microusd=cost,
        free_microusd=receipt.free_microusd,
        duration_ms=receipt.quantity if receipt.unit == Unit.MILLISECONDS else 0,
    )
    _add(OriginTotal, {"account_id": budget.pk, "origin": receipt.origin}, cost_microusd=cost)


def _receipt_for(report: Report) -> Receipt | None:
    """For what is new in the report, if anything is."""
    identity = {"account_id": report.account_id, "key": report.key}
    copied = ("origin", "provider", "item", "unit", "quantity", "cost_microusd", "at")
    receipt = Receipt(**identity, **{name: getattr(report, name) for name in copied})
    if not report.unit:
        return None if Receipt.objects.filter(**identity).exists() else receipt
    charged = Checkpoint.objects.filter(**identity).first() or Checkpoint(**identity)
    if report.quantity <= charged.quantity:
        return None
    receipt.key = f"{report.key}@{report.quantity}"
    receipt.quantity -= charged.quantity
    receipt.cost_microusd -= charged.cost_microusd
    charged.quantity, charged.cost_microusd = report.quantity, report.cost_microusd
    charged.save()
    return receipt


def _add(total: type[DayTotal | OriginTotal], which: dict[str, object], **amounts: int) -> None:
    if not total.objects.filter(**which).update(**{name: F(name) + amount for name, amount in amounts.items()}):
        total.objects.create(**which, **amounts)
