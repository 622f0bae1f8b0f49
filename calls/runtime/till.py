import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from billing.prices import Rate
from billing.tabs import Tab
from calls.speech.cloud.service import Bill


def price_of(rates: Sequence[Rate], quantities: Sequence[int]) -> int:
    return sum(rate.cost(quantity) for rate, quantity in zip(rates, quantities, strict=True))


class Till:
    """Lets several requests at once spend from one tab. `cover` makes the tab cover what is `held`, or refuses."""

    def __init__(self, tab: Tab, cover: Callable[[], Awaitable[None]]) -> None:
        self.held = 0
        self._tab, self._cover = tab, cover
        self._totals: Counter[Rate] = Counter()

    @contextlib.asynccontextmanager
    async def pay(self, rates: Sequence[Rate], most: tuple[int, ...]) -> AsyncIterator[Bill]:
        price, bill = price_of(rates, most), Bill(most)
        self.held += price
        try:
            if price:
                await self._cover()
            try:
                yield bill
            finally:
                for rate, used, allowed in zip(rates, bill.used, most, strict=True):
                    self._totals[rate] += max(0, min(used, allowed))
                    self._tab.note(rate, self._totals[rate])
        finally:
            self.held -= price
