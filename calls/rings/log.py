"""What became of each ring on each route, in words."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from accounts.models import Account
from calls.endings import NOT_THROUGH
from calls.models import Dispatch, Ring, Webhook
from calls.rings.shapes import Shown, shown

MOST_LISTED = 20

State, Outcome = Ring.State, Dispatch.Outcome


class Line(NamedTuple):
    route: str
    outcome: str
    words: str


class Entry(NamedTuple):
    ring: Shown
    state: str
    lines: list[Line]


def recent(account: Account) -> list[Ring]:
    return list(account.rings.prefetch_related("dispatches")[:MOST_LISTED])


def entries(account: Account) -> list[Entry]:
    return [Entry(shown(ring), _state_words(ring), list(map(_line, ring.dispatches.all()))) for ring in recent(account)]


def last_line(webhook: Webhook) -> Line | None:
    last = webhook.dispatches.exclude(attempts=0).last()
    return _line(last) if last else None


def hold_words(reason: str) -> str:
    words = {
        "switched_off": _("Nothing rings now, because “On duty” or “Ring me” is off on the home page."),
        "quiet_hours": _("Nothing rings now, because these are your quiet hours."),
        "in_call": _("Nothing rings now, because you are in a call."),
    }
    return words.get(reason, _("Nothing rings now, because this account cannot start a call."))


def _state_words(ring: Ring) -> str:
    words: dict[str, str] = {
        State.RINGING: _("Ringing") if ring.expires_at else _("Waiting to reach you"),
        State.CLAIMED: _("Being picked up"),
        State.ACCEPTED: _("Accepted"),
        State.DECLINED: _("Declined"),
        State.MISSED: _("Missed"),
        State.SETTLED: _("Answered elsewhere"),
        State.SILENCED: _("Silenced"),
        State.NOTED: _("Notice"),
    }
    return words[ring.state]


def _line(dispatch: Dispatch) -> Line:
    outcomes: dict[str, str] = {
        Outcome.PENDING: _("trying again") if dispatch.detail else _("about to be sent"),
        Outcome.SENT: _("shown") if dispatch.route == "page" else _("sent"),
        Outcome.SUPPRESSED: _("not sent"),
        Outcome.FAILED: _("failed"),
    }
    route = _("An open page") if dispatch.route == "page" else dispatch.target or _(dispatch.route.capitalize())
    words = ": ".join(filter(None, [outcomes[dispatch.outcome], outcome_words(dispatch.detail)]))
    return Line(route, dispatch.outcome, words)


def outcome_words(detail: str) -> str:
    """One that is in words already stays as it is."""
    if detail in NOT_THROUGH:
        return _(NOT_THROUGH[detail])
    details = {
        "no_key": _("no key was pressed"),
        "no_pin": _("the right PIN was not given"),
        "verified": _("the number was verified"),
        "unverified": _("the code was not entered"),
        "completed": _("it took place"),
        "hangup": _("it took place"),
        "ring_over": _("the ring was over first"),
        "removed": _("it was removed"),
        "unsubscribed": _("the device has unsubscribed, and was removed"),
        "timeout": _("no answer in time"),
        "unreachable": _("it cannot be reached"),
        "bad_certificate": _("its certificate is not valid"),
        "private_address": _("its name leads to a private address"),
    }
    return details.get(detail, detail)
