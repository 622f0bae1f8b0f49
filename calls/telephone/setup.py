"""Checking the carrier's side of the set-up, for the admin and for `voicehook doctor`."""

from typing import Any

from django.conf import settings

from calls.models import Carrier
from calls.telephone import carrier, costs
from voicehook.refusal import Refusal


def check() -> str:
    """Changes nothing."""
    if not Carrier.objects.exists():
        return "not set up; an admin can add a carrier"
    with carrier.client() as (twilio, row):
        number = _own_number(twilio, row)
    if (number.voice_url, number.status_callback) != (carrier.address("incoming"), carrier.address("status")):
        raise _amiss(
            "The number does not lead here, so nobody can dial in. Press “Point the number here” in the admin."
        )
    if not settings.PUBLIC_URL.startswith("https:"):
        raise _amiss("Twilio streams sound only to HTTPS. Put such an address in VOICEHOOK_URL.")
    if problem := missing_charges():
        raise _amiss(problem)
    missing = ", ".join(unpriced(row))
    return f"Twilio, to {', '.join(row.countries.split())}" + (f"; no price for {missing}" if missing else "")


def point_number_here() -> None:
    with carrier.client() as (twilio, row):
        _own_number(twilio, row).update(
            voice_url=carrier.address("incoming"),
            voice_method="POST",
            status_callback=carrier.address("status"),
            status_callback_method="POST",
        )


def prices() -> dict[str, int]:
    return dict(costs.prices().values_list("item", "microusd"))


def unpriced(row: Carrier) -> list[str]:
    priced = prices()
    return [item for item in (costs.INCOMING, *row.countries.split()) if item not in priced]


def missing_charges() -> str:
    items = sorted(set(costs.uncharged().values_list("item", flat=True)) - prices().keys())
    if not items:
        return ""
    return (
        "Some telephone calls are not charged yet, because Twilio does not bill this account in dollars. "
        f"They will be, once the carrier has a price in the admin for: {', '.join(items)}."
    )


def _own_number(twilio: Any, row: Carrier) -> Any:
    if found := twilio.incoming_phone_numbers.list(phone_number=row.number, limit=1):
        return found[0]
    raise _amiss("That Twilio account does not have the number. Correct it in the admin.")


def _amiss(problem: str) -> Refusal:
    return Refusal(503, "no_telephone", problem)
