"""A month as stacked bars. Positions are percentages, so that the drawing fits any width and its text stays sharp."""

import calendar
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from django.utils.formats import number_format
from django.utils.translation import gettext as _

from billing.models import DayTotal
from billing.money import MICRO, dollars

COLOURS = 5  # the last is shared by all smaller providers
MINUTE_MS = 60_000
LABELLED_DAYS = (1, 5, 10, 15, 20, 25)


def minutes(ms: int) -> str:
    return f"{number_format(round(ms / MINUTE_MS, 1), force_grouping=True)} min" if ms else "–"


@dataclass(frozen=True)
class Row:
    provider: str
    colour: int
    cost: int
    time: str
    day: date | None = None


class Chart:
    """Of what was spent, or of the time spoken in a month that cost nothing."""

    def __init__(self, month: date, totals: Sequence[DayTotal]) -> None:
        self._costs: Counter[str] = Counter()
        self._times: Counter[str] = Counter()
        for total in totals:
            self._costs[total.provider] += total.cost_microusd
            self._times[total.provider] += total.duration_ms
        self.cost = self._costs.total()
        ranked = sorted(self._costs, key=lambda name: (-self._costs[name], -self._times[name], name))
        self._colours = {name: min(rank, COLOURS - 1) for rank, name in enumerate(ranked)}
        self._totals = sorted(totals, key=lambda total: (total.day, self._colours[total.provider], total.provider))
        self._slot = 100 / calendar.monthrange(month.year, month.month)[1]
        self._show = dollars if self.cost else minutes
        self._stacks: defaultdict[date, Counter[int]] = defaultdict(Counter)
        for total in self._totals:
            amount = total.cost_microusd if self.cost else total.duration_ms
            self._stacks[total.day][self._colours[total.provider]] += amount
        tallest = max((stack.total() for stack in self._stacks.values()), default=0)
        self._top = _round_above(tallest, MICRO // 1000 if self.cost else MINUTE_MS // 10)

    def providers(self) -> list[Row]:
        return [Row(name, c, self._costs[name], minutes(self._times[name])) for name, c in self._colours.items()]

    def days(self) -> list[Row]:
        return [
            Row(
                total.provider,
                self._colours[total.provider],
                total.cost_microusd,
                minutes(total.duration_ms),
                total.day,
            )
            for total in self._totals
        ]

    def bars(self) -> Iterator[dict[str, object]]:
        names = dict(enumerate(self._colours))
        if len(names) > COLOURS:
            names[COLOURS - 1] = _("Others")
        for day, stack in self._stacks.items():
            x, y = (day.day - 0.85) * self._slot, 100.0
            for colour, amount in stack.items():
                height = 100 * amount / self._top
                y -= height
                box = {"x": x, "y": y, "width": 0.7 * self._slot, "height": height}
                about = {"day": day, "colour": colour, "provider": names[colour], "amount": self._show(amount)}
                yield about | {name: f"{percent:.2f}%" for name, percent in box.items()}

    def levels(self) -> dict[str, str]:
        return {"0%": self._show(self._top), "50%": self._show(self._top // 2)}

    def day_labels(self) -> dict[str, int]:
        return {f"{(day - 0.5) * self._slot:.2f}%": day for day in LABELLED_DAYS}


def _round_above(amount: int, unit: int) -> int:
    """An amount whose half is round as well."""
    while 10 * unit < amount:
        unit *= 10
    return next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= amount)
