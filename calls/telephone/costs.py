"""The carrier's bill: headroom is held before a call begins, and its cost is recorded once it is over."""

import math
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.actions import record_cost
from billing.ledger import locked
from billing.limits import standing_of
from billing.models import Price, Report, Reservation, Unit
from billing.prices import rate_for
from calls.models import Carrier, PhoneCall
from calls.telephone import numbers
from voicehook.refusal import Refusal

PROVIDER, INCOMING = "twilio", "incoming"
HELD_FOR = timedelta(days=1)  # by then even a carrier that was out of reach has been asked what the call cost
MOST_AN_HOUR = {
    PhoneCall.Purpose.VERIFY: 3,
    PhoneCall.Purpose.RING: 10,
    PhoneCall.Purpose.DIAL_IN: 10,
    PhoneCall.Purpose.THIRD_PARTY: 10,
}


def limit_calls(phone: PhoneCall) -> None:
    """Under the account's lock. A ring that was answered elsewhere first does not count."""
    recent = PhoneCall.objects.filter(
        account=phone.account_id, purpose=phone.purpose, created_at__gt=timezone.now() - timedelta(hours=1)
    ).exclude(pk=phone.pk)
    if phone.purpose == PhoneCall.Purpose.RING:
        recent = recent.exclude(dialled_at=None)
    if recent.count() >= (most := MOST_AN_HOUR[PhoneCall.Purpose(phone.purpose)]):
        detail = _("At most %(most)s telephone calls of this kind are made in an hour.") % {"most": most}
        raise Refusal(429, "rate_limited", detail)


def prices() -> QuerySet[Price]:
    return Price.objects.filter(provider=PROVIDER, unit=Unit.MILLISECONDS)


def price(phone: PhoneCall) -> None:
    """Refuses an account with a limit if there is no price."""
    if phone.purpose == PhoneCall.Purpose.DIAL_IN:
        items = [INCOMING]
    else:
        items = numbers.price_items(phone.number) if phone.number else [phone.item]  # its person may have erased it
    priced = prices().filter(item__in=items).order_by("-item").first()
    phone.item = priced.item if priced else items[-1]
    rate = rate_for(phone.account_id, PROVIDER, phone.item, Unit.MILLISECONDS)
    phone.minute_microusd = rate.microusd if priced else None


def reserve(phone: PhoneCall, carrier: Carrier) -> None:
    """For whole minutes, and beyond the first for no more than half of what is left, since speech may cost too."""
    price(phone)
    minute = phone.minute_microusd or 0
    phone.paid_minutes = 1 if phone.purpose == PhoneCall.Purpose.VERIFY else carrier.longest_minutes
    with locked(phone.account_id):
        if refusal := (standing := standing_of(phone.account_id)).refusal(minute):
            raise refusal
        if minute and standing.headroom is not None:
            phone.paid_minutes = min(phone.paid_minutes, max(1, standing.headroom // 2 // minute))
        held = {"microusd": phone.paid_minutes * minute, "lapses_at": timezone.now() + HELD_FOR}
        Reservation.objects.create(pk=phone.pk, account_id=phone.account_id, origin=f"phone:{phone.pk}", **held)


def cost_of(phone: PhoneCall, seconds: int, reported: int | None) -> int | None:
    """Each minute that was begun counts. With no price of the admin's it is the carrier's figure, once there is one."""
    if phone.minute_microusd is None and seconds:
        return reported
    return math.ceil(seconds / 60) * (phone.minute_microusd or 0)


def settle(phone: PhoneCall, microusd: int) -> None:
    """It may be repeated, and may follow a settlement at nothing."""
    with locked(phone.account_id):
        if microusd:
            usage = {"origin": phone.origin, "provider": PROVIDER, "item": phone.item, "cost_microusd": microusd}
            report = Report(account_id=phone.account_id, key=f"{PROVIDER}:{phone.pk}", **usage)
            microusd = record_cost(report)[0].cost_microusd
        Reservation.objects.filter(pk=phone.pk).delete()
    PhoneCall.objects.filter(pk=phone.pk).exclude(cost_microusd__gt=0).update(cost_microusd=microusd)


def wait_for_price(phone: PhoneCall, seconds: int) -> None:
    """For an unpriced call that the carrier billed in another currency than the ledger's dollars."""
    with locked(phone.account_id):
        Reservation.objects.filter(pk=phone.pk).delete()  # it holds nothing, and would latch the account as it lapsed
    PhoneCall.objects.filter(pk=phone.pk, cost_microusd=None).update(uncharged_seconds=seconds)


def uncharged() -> QuerySet[PhoneCall]:
    return PhoneCall.objects.exclude(uncharged_seconds=None)


def charge_newly_priced() -> None:
    for phone in uncharged().filter(item__in=prices().values("item")):
        price(phone)
        if (cost := cost_of(phone, phone.uncharged_seconds or 0, None)) is not None:
            settle(phone, cost)
            uncharged().filter(pk=phone.pk).update(uncharged_seconds=None)
