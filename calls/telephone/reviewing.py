"""Brings a phone call into line with the clock and with the carrier, whatever prompted it."""

import logging
from datetime import timedelta

from django.utils import timezone

from calls.models import Call, PhoneCall
from calls.revoking import cut_off
from calls.telephone import carrier, costs, dialling_in, life, own_phone, third_party
from calls.telephone.life import Purpose, State
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

LAST_WORDS = timedelta(seconds=20)  # for a room to end by itself once the carrier has hung up
GIVE_UP_AFTER = timedelta(hours=12)


def review(phone_id: str) -> None:
    now = timezone.now()
    due = PhoneCall.objects.filter(pk=phone_id, due_at__lte=now)
    if not due.update(due_at=now + life.LOOK_EVERY):  # of two workers, only one goes on
        return
    phone = PhoneCall.objects.get(pk=phone_id)
    if phone.dialled_at:
        _follow(phone)
    elif phone.state != State.ENDED:
        _start(phone)
    over = life.row(phone).filter(state=State.ENDED)
    (over.filter(dialled_at=None) | over.exclude(cost_microusd=None).filter(sid="")).update(due_at=None)
    over.exclude(cost_microusd=None, uncharged_seconds=None).exclude(released_at=None).update(due_at=None)


def _start(phone: PhoneCall) -> None:
    try:
        if phone.purpose == Purpose.RING:
            own_phone.ring_if_unanswered(phone)
        elif phone.purpose == Purpose.CALL_BACK:
            dialling_in.call_back(phone)
        else:
            third_party.place_if_confirmed(phone)
    except Refusal as refusal:
        life.end(phone, refusal.reason, refusal.detail)


def _follow(phone: PhoneCall) -> None:
    assert phone.dialled_at
    age = timezone.now() - phone.dialled_at
    if not phone.attached_at and (age > life.ATTACH_WITHIN or life.seconds_left(phone) <= 0):
        life.end(phone, "never_connected" if phone.sid else "dial_unknown")
    if phone.released_at and phone.released_at + LAST_WORDS < timezone.now() and phone.state != State.ENDED:
        # The server that held the stream has died. The owner's own call may yet go on from a page.
        cut_off(Call.objects.filter(phone_call=phone, brief__isnull=False), "server_lost")
        life.end(phone, "server_lost")
    if not phone.sid:
        if phone.state == State.ENDED and age > life.ATTACH_WITHIN:
            costs.settle(phone, 0)  # a late callback is still charged
    elif phone.released_at and (phone.cost_microusd is not None or phone.uncharged_seconds):
        pass
    elif age > GIVE_UP_AFTER:
        log.warning("The carrier never said what %s cost, so all that was held for it is charged", phone)
        life.take_status(phone, carrier.Status("completed", phone.paid_minutes * 60, 0))
    else:
        _ask_carrier(phone)


def _ask_carrier(phone: PhoneCall) -> None:
    try:
        life.take_status(phone, carrier.status_of(phone.sid))
        if phone.state == State.ENDED and not phone.released_at:
            carrier.hang_up(phone.sid)
    except Refusal as refusal:
        log.warning("Cannot ask after %s: %s", phone, refusal.detail)
