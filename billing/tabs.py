"""The way to spend: reserve, do the work, note what it used, close."""

import threading
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from billing.ledger import locked, settle_locked
from billing.limits import Standing, standings
from billing.models import Report, Reservation
from billing.prices import Rate

LEASE = timedelta(minutes=2)


@dataclass(frozen=True)
class Total:
    """All that one tab has used at one rate. Reporting it twice charges it once."""

    key: str
    provider: str
    item: str
    unit: str
    quantity: int
    cost_microusd: int


class Tab:
    """One piece of work that an account pays for. `note` and `cost` are free of I/O; the rest use the database.

    Long work reserves again within the lease. A tab that has reserved and is never closed latches its account,
    unless no provider bills the work.
    """

    def __init__(self, account_id: int, origin: str, *, is_billed: bool = True) -> None:
        self.account_id, self.origin, self._is_billed = account_id, origin, is_billed
        self.covered = 0  # what the work may cost in all
        self._id = uuid.uuid4()
        self._used: dict[Rate, int] = {}
        self._reported: dict[Rate, int] = {}
        self._closed = False
        self._turn = threading.Lock()  # a cancelled task's thread may still be reserving when the tab is closed

    @property
    def cost(self) -> int:
        return _cost_of(self._used)

    @property
    def totals(self) -> list[Total]:
        return [self._total(rate, quantity) for rate, quantity in self._used.items()]

    def note(self, rate: Rate, total: int) -> None:
        """All that has been used at this rate so far. A repeated or older total changes nothing."""
        if total > self._used.get(rate, 0):
            self._used = self._used | {rate: total}  # a new dictionary, for other threads may be reading

    def reserve(self, wanted: int, *, at_least: int | None = None) -> Standing:
        """Charges what was noted, and holds this much more in place of what it held. Refuses with 402 or 503."""
        with self._turn:
            if self._closed:
                raise RuntimeError("The tab is closed.")
            used = self._used
            with locked(self.account_id) as budget:
                self._report(used)
                settle_locked(budget)
                (standing,) = standings([budget], but_for=self._id)
                held = wanted if standing.headroom is None else min(wanted, standing.headroom)
                refusal = standing.refusal(wanted if at_least is None else at_least)
                if held and not refusal:
                    hold = {"origin": self.origin, "microusd": held, "lapses_at": timezone.now() + LEASE}
                    hold["is_billed"] = self._is_billed
                    Reservation.objects.update_or_create(hold, pk=self._id, account_id=self.account_id)
                elif self.covered and not refusal:
                    Reservation.objects.filter(pk=self._id).delete()
            self._reported = used
            if refusal:
                raise refusal
            self.covered = _cost_of(used) + held
            return standing

    def report(self) -> None:
        """Stores what was noted, for Celery to settle. With nothing new, it writes nothing."""
        with self._turn:
            used = self._used
            self._report(used)
            self._reported = used

    def close(self) -> None:
        """Reports, and gives the headroom back. If it fails, it can be called again."""
        self._closed = True
        self.report()
        if self.covered:
            with locked(self.account_id):  # or a rival could miss both the report and the reservation
                Reservation.objects.filter(pk=self._id).delete()

    def abandon(self) -> None:
        """For work that cannot learn its final cost. It reports what it knows, and latches the account at once."""
        with self._turn:
            self._closed = True
        self.report()
        Reservation.objects.filter(pk=self._id).update(lapses_at=timezone.now())

    def _report(self, used: dict[Rate, int]) -> None:
        new = (self._total(rate, quantity) for rate, quantity in used.items() if quantity != self._reported.get(rate))
        _report(self.account_id, self.origin, new)

    def _total(self, rate: Rate, quantity: int) -> Total:
        key = f"{self._id.hex}/{rate.provider}/{rate.item}/{rate.unit}"
        return Total(key, rate.provider, rate.item, rate.unit, quantity, rate.cost(quantity))


def close_lost_tabs(account_id: int, origin: str, totals: Iterable[Total]) -> None:
    """For work that goes on in another process, from the totals that the earlier one left behind."""
    with locked(account_id):
        _report(account_id, origin, totals)
        Reservation.objects.filter(account=account_id, origin=origin).delete()


def _report(account_id: int, origin: str, totals: Iterable[Total]) -> None:
    Report.objects.bulk_create(Report(account_id=account_id, origin=origin, **vars(total)) for total in totals)


def _cost_of(used: dict[Rate, int]) -> int:
    return sum(rate.cost(total) for rate, total in used.items())
