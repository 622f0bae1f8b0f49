"""Why a person is not to be rung just now. What is held back rings when the hold is over."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max, Q
from django.utils import timezone

from accounts.models import Account, InstanceSettings, Switches
from billing.limits import admit
from calls.actions import require_grant
from calls.models import Call, QuietHours, Ring
from voicehook.refusal import Refusal


class Hold(NamedTuple):
    reason: str
    until: datetime | None = None


def on_reaching_out(account: Account, switch: str) -> Hold | None:
    positions = Switches.of(account.pk).positions()
    if not (account.is_active and positions["duty"] and positions[switch]):
        return Hold("switched_off")
    return Hold("quiet_hours") if in_quiet_hours([account.pk]) else None


def in_quiet_hours(account_ids: Collection[int]) -> set[int]:
    return {hours.pk for hours in QuietHours.objects.filter(pk__in=account_ids) if hours.cover(timezone.now())}


def on_picking_up(account: Account) -> Hold | None:
    if account.calls.filter(state__in=Call.IN_SLOT).exists():
        return Hold("in_call")
    try:
        require_grant(account)
        admit(account.pk)
    except Refusal as refusal:
        return Hold(refusal.reason)
    return None


def on_ringing(account: Account) -> Hold | None:
    return on_reaching_out(account, "voice") or on_picking_up(account)


def on_new_ring(account: Account) -> Hold | None:
    return on_ringing(account) or _cool_down(account)


def plainly_held(account_ids: Collection[int]) -> set[int]:
    """Of many accounts at once, so that the sweep need not lock and review each of them all night."""
    switched_off = Switches.objects.filter(Q(duty=False) | Q(voice=False), pk__in=account_ids)
    in_call = Call.objects.filter(state=Call.State.LIVE, account__in=account_ids)
    return {
        *switched_off.values_list("pk", flat=True),
        *in_call.values_list("account", flat=True),
        *in_quiet_hours(account_ids),
    }


def _cool_down(account: Account) -> Hold | None:
    length = timedelta(seconds=InstanceSettings.current().cool_down_seconds)
    unanswered = account.rings.filter(state__in=[Ring.State.MISSED, Ring.State.DECLINED]).exclude(kind=Ring.Kind.TEST)
    endings = (
        rows.filter(ended_at__gt=timezone.now() - length).aggregate(last=Max("ended_at"))["last"]
        for rows in (account.calls.exclude(started_at=None), unanswered)
    )
    last = max(filter(None, endings), default=None)
    return Hold("cool_down", last + length) if last else None
