"""Calls from a person's own number, which anybody can forge.

So the PIN decides, and its tries are few. Were that all, a forger could use them up and lock the person out. Instead,
a number in doubt is called back, which reaches only the real telephone.
"""

import contextlib
from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from accounts.models import Account, VoiceSettings
from calls.models import PhoneCall, Telephone
from calls.rings import ringing
from calls.telephone import carrier, costs, life, numbers, own_phone
from calls.telephone.life import Purpose, State
from voicehook.refusal import Refusal

PIN_DIGITS = range(6, 13)
MOST_FRUITLESS_A_DAY = 5  # each is paid for, even if no key is pressed
CALL_BACK_AFTER = timedelta(seconds=5)  # for the caller's line to be free again
CALL_BACK_EVERY = timedelta(minutes=10)
EXPLAIN_EVERY = timedelta(hours=1)  # or a forger could flood the person with notices


def set_pin(account_id: int, typed: str) -> None:
    """None turns dialling in off."""
    pin = "".join(typed.replace("-", " ").split())
    if pin and not (pin.isascii() and pin.isdecimal() and len(pin) in PIN_DIGITS):
        raise Refusal(422, "invalid", _("A PIN has 6 to 12 digits."))
    if pin and (len(set(pin)) < 3 or pin in "01234567890123" or pin in "32109876543210"):
        raise Refusal(422, "invalid", _("That PIN is too easy to guess. Avoid runs and repeats."))
    Telephone.objects.filter(pk=account_id).update(
        pin_digest=pin and own_phone.keyed("pin", account_id, pin), wrong_pins=0
    )


def take_pin(phone: PhoneCall, digits: str) -> bool:
    """A try is counted before it is judged, over all calls together."""
    is_called_back = phone.purpose == Purpose.CALL_BACK
    most = Telephone.MOST_WRONG_PINS if is_called_back else Telephone.MOST_WRONG_PINS_DIALLING_IN
    telephone = Telephone.objects.filter(pk=phone.account_id, number=phone.number)
    if not telephone.filter(wrong_pins__lt=most).update(wrong_pins=F("wrong_pins") + 1):
        return False
    if telephone.filter(pin_digest=own_phone.keyed("pin", phone.account_id, digits)).update(wrong_pins=0):
        return True
    if telephone.filter(wrong_pins=most).exists():
        with translation.override(phone.language):
            locked = _("Too many wrong PINs came from your number. Dialling in is off until you set a new PIN.")
            doubted = _("Several wrong PINs came from your number. When you dial in, you will be called back.")
        ringing.notify(phone.account, "Voicehook", locked if is_called_back else doubted)
    return False


@transaction.atomic
def let_in(telephone: Telephone, sid: str) -> PhoneCall | None:
    """None if the number is in doubt."""
    ringing.lock(telephone.pk)
    if phone := PhoneCall.objects.filter(sid=sid).first():
        return phone
    now, earlier = timezone.now(), telephone.account.phone_calls
    fruitless = earlier.filter(purpose=Purpose.DIAL_IN, attached_at=None, created_at__gt=now - timedelta(days=1))
    if telephone.is_doubted or fruitless.count() >= MOST_FRUITLESS_A_DAY:
        if not earlier.filter(purpose=Purpose.CALL_BACK, created_at__gt=now - CALL_BACK_EVERY).exists():
            (phone := own_phone.new_call(telephone.account, Purpose.CALL_BACK, telephone.number)).save()
            life.look_at(phone, now + CALL_BACK_AFTER)
        return None
    phone = own_phone.new_call(telephone.account, Purpose.DIAL_IN, telephone.number)
    phone.sid = sid
    costs.limit_calls(phone)
    life.begin(phone)
    # The carrier has been given no limit for this call, so ours must be on time.
    life.look_at(phone, now + min(life.ATTACH_WITHIN, timedelta(seconds=life.seconds_left(phone) + 1)))
    return phone


@transaction.atomic
def explain_rejection(account: Account, refusal: Refusal) -> None:
    """By a notice, since saying it on the line would cost what the account may not spend, and tell a forger too."""
    ringing.lock(account.pk)
    with translation.override(VoiceSettings.of(account).language):
        title = _("A call from your number was rejected")
    if not account.rings.filter(title=title, created_at__gt=timezone.now() - EXPLAIN_EVERY).exists():
        with contextlib.suppress(Refusal):  # notices have a limit of their own, and the next call tries again
            ringing.notify(account, title, refusal.detail)


def call_back(phone: PhoneCall) -> None:
    if phone.created_at + CALL_BACK_EVERY < timezone.now():  # no worker ran, and nobody expects it any more
        return life.end(phone, "never_connected")
    try:
        with transaction.atomic():
            ringing.lock(phone.account_id)
            if not life.row(phone).select_for_update().filter(state=State.QUEUED).first():
                return None
            numbers.diallable(phone.number, carrier.configured())
            life.begin(phone)
    except Refusal as refusal:
        explain_rejection(phone.account, refusal)
        raise
    return life.dial(phone)
