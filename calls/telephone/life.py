"""How a phone call is dialled, ended and settled.

Each step claims its row with a conditional update, so the carrier's reports may come twice, late or on any server.
"""

import logging
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from calls.actions import end_calls, require_grant
from calls.conversations import questions
from calls.endings import message_for
from calls.models import Call, Dispatch, PhoneCall, Question
from calls.rings import jobs, ringing
from calls.telephone import carrier, costs
from calls.telephone.carrier import CarrierFailed, Status
from voicehook import news

log = logging.getLogger(__name__)

State, Purpose, Outcome = PhoneCall.State, PhoneCall.Purpose, Dispatch.Outcome

ROUTE = "telephone"
ATTACH_WITHIN = timedelta(seconds=120)
LOOK_EVERY = timedelta(seconds=30)  # for a report that was lost
CARRIERS_LEAD_S = 3
UNANSWERED = {
    Purpose.VERIFY: "unverified",
    Purpose.RING: "no_key",
    Purpose.DIAL_IN: "no_pin",
    Purpose.CALL_BACK: "no_pin",
}


def row(phone: PhoneCall) -> QuerySet[PhoneCall]:
    return PhoneCall.objects.filter(pk=phone.pk)


def look_at(phone: PhoneCall, at: datetime | None = None) -> None:
    row(phone).update(due_at=at or timezone.now())
    jobs.enqueue("calls.telephone.tasks.review", str(phone.pk), at)


def tell(phone: PhoneCall) -> None:
    news.publish(phone.account_id, "telephone", id=phone.pk)


def seconds_left(phone: PhoneCall) -> float:
    """Of those that are paid for, by the carrier's clock, which starts a little before ours."""
    now = timezone.now()
    return phone.paid_minutes * 60 - (now - (phone.answered_at or now)).total_seconds() - CARRIERS_LEAD_S


def begin(phone: PhoneCall) -> None:
    """Within a transaction that holds the account's lock. From its commit on, the call may be costing money."""
    require_grant(phone.account)
    costs.reserve(phone, carrier.configured())
    phone.state, phone.dialled_at = State.DIALLING, timezone.now()
    phone.due_at = phone.dialled_at + LOOK_EVERY
    phone.save()
    tell(phone)


def dial(phone: PhoneCall) -> None:
    """Once, after `begin`. If nobody knows whether the carrier took it, its callbacks will tell, or the deadline."""
    try:
        adopt(phone, carrier.dial(phone))
    except CarrierFailed as failure:
        log.warning("Cannot dial %s: %s", phone, failure.detail)
        if not failure.may_have_acted:
            end(phone, failure.reason, failure.detail)
            costs.settle(phone, 0)
            raise


def adopt(phone: PhoneCall, sid: str) -> bool:
    """Whether that is this call's id at the carrier. A callback may bring it before the dial's own answer does."""
    is_new = row(phone).filter(sid="").exclude(dialled_at=None).update(sid=sid)
    phone.refresh_from_db()
    if is_new and phone.state == State.ENDED:
        look_at(phone)  # to hang up
    return bool(sid) and phone.sid == sid


def take_status(phone: PhoneCall, status: Status) -> None:
    """Only the end matters, and that cannot be undone, so the order of reports does not."""
    if (reason := carrier.FINAL.get(status.name)) is None:
        return
    row(phone).filter(released_at=None).update(released_at=timezone.now())
    if (cost := costs.cost_of(phone, status.seconds, status.microusd)) is not None:
        costs.settle(phone, cost)
    elif status.is_foreign:
        costs.wait_for_price(phone, status.seconds)
    phone.refresh_from_db()
    if not phone.attached_at:  # or else the room has last words to store, and then ends it
        end(phone, UNANSWERED.get(Purpose(phone.purpose), reason) if reason == "hangup" else reason)
    tell(phone)


def end(phone: PhoneCall, reason: str, detail: str = "", *, hang_up_at: datetime | None = None) -> None:
    """The first reason stands. The carrier is told afterwards, by `review`."""
    ending = {"state": State.ENDED, "reason": reason, "detail": detail[:300], "brief": None}
    is_first = row(phone).exclude(state=State.ENDED).update(**ending)
    phone.refresh_from_db()
    if not is_first:
        return
    look_at(phone, hang_up_at)
    end_calls(Call.objects.filter(phone_call=phone, state=Call.State.RESERVED), reason)
    questions.withdraw(Question.objects.filter(phone_call=phone))
    if phone.ring and not phone.call_id and reason != "declined":
        was_tried = phone.dialled_at or detail
        outcome = Outcome.SENT if phone.sid else Outcome.FAILED if was_tried else Outcome.SUPPRESSED
        ringing.record(phone.ring, ROUTE, Outcome.FAILED if reason == "failed" else outcome, detail=detail or reason)
    tell(phone)


def explanation(phone: PhoneCall) -> str:
    return phone.detail or message_for(phone.reason)
