"""What every meter does with its tab from the event loop: reserve ahead, and write what was used."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.db import Error, OperationalError
from django.urls import reverse
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_fixed

from accounts.models import Account
from billing.models import EuroRate
from billing.tabs import LEASE, Tab
from calls.room.purse import GOODBYE_S, Funds, Tariff
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

RESERVE_S, RESERVE_EVERY_S = 60, 10
SHORTEST_CALL_S = GOODBYE_S + 2


def tariff_of(cost: Callable[[], int], most_per_second: int) -> Tariff:
    return Tariff(cost, most_per_second, EuroRate.current(), settings.PUBLIC_URL + reverse("usage"))


async def reserve(tab: Tab, wanted: int) -> Funds:
    """While the database is away, the call goes on for as long as its last reservation covers."""
    try:
        standing = await in_database(tab.reserve, wanted, at_least=1)
    except Refusal as refusal:
        return Funds(0, refusal.reason)
    except Error:
        log.exception("Cannot reserve for %s", tab.origin)
        return Funds(tab.covered, "usage_unavailable")
    bound = "usage_unavailable" if standing.left is None else standing.bound
    return Funds(tab.covered, bound, standing.headroom, standing.free_left, standing.budget.wallet_microusd)


async def write(tab: Tab, step: Callable[[], None]) -> None:
    """Outlasts a restart of the database, which would otherwise lose the charge and latch the account."""

    def unless_deleted() -> None:
        if Account.objects.filter(pk=tab.account_id).exists():
            step()

    try:
        await AsyncRetrying(
            retry=retry_if_exception_type(OperationalError),
            wait=wait_fixed(1),
            stop=stop_after_delay(LEASE),
            reraise=True,
        )(in_database, unless_deleted)
    except Exception:
        log.exception("Cannot write what %s has used", tab.origin)
