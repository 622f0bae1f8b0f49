"""A person's own telephone: verifying its number, and ringing it."""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _

from accounts.models import Account, InstanceSettings, VoiceSettings
from calls.models import Dispatch, PhoneCall, Ring, Telephone
from calls.rings import ringing
from calls.telephone import carrier, costs, life, numbers
from calls.telephone.life import Outcome, Purpose, State
from voicehook.refusal import Refusal

CODE_DIGITS = 6
MOST_VERIFICATIONS_A_DAY = 5  # of one number, by all accounts together
PAGES_REPORT_WITHIN = timedelta(seconds=2)
HEAD_START = timedelta(seconds=20)  # of the other routes
RING_STAYS_OPEN = timedelta(seconds=carrier.RING_S + 30)


def telephone_of(account_id: int) -> Telephone | None:
    return Telephone.objects.filter(pk=account_id).first()


def new_call(account: Account, purpose: PhoneCall.Purpose, number: str) -> PhoneCall:
    return PhoneCall(account=account, purpose=purpose, number=number, language=VoiceSettings.of(account).language)


def verify(account: Account, typed: str) -> None:
    """The page shows a code and the telephone takes it, so neither a voicemail nor a stranger can verify a number."""
    phone = new_call(account, Purpose.VERIFY, numbers.diallable(typed, carrier.configured()))
    with transaction.atomic():
        ringing.lock(account.pk)
        verifications = PhoneCall.objects.filter(purpose=Purpose.VERIFY)
        if verifications.filter(account=account).exclude(state=State.ENDED).exists():
            raise Refusal(409, "call_active", _("A verification call is under way."))
        today = verifications.filter(number=phone.number, created_at__gt=timezone.now() - timedelta(days=1))
        if today.count() >= MOST_VERIFICATIONS_A_DAY:
            raise Refusal(429, "rate_limited", _("That number has been called too often today. Try again tomorrow."))
        costs.limit_calls(phone)
        life.begin(phone)
    life.dial(phone)


def code_of(phone: PhoneCall) -> str:
    return str(int(keyed("code", phone.pk), 16))[-CODE_DIGITS:]


def take_code(phone: PhoneCall, digits: str) -> bool:
    """A number belongs to whoever verified it last. A new number has no PIN yet."""
    if not constant_time_compare(digits, code_of(phone)):
        return False
    try:
        with transaction.atomic():
            Telephone.objects.filter(number=phone.number).exclude(pk=phone.account_id).delete()
            Telephone.objects.filter(pk=phone.account_id).exclude(number=phone.number).delete()
            Telephone.objects.get_or_create(account_id=phone.account_id, number=phone.number)
    except IntegrityError:  # another account verified it at the same moment
        return False
    return True


def offer(ring: Ring) -> None:
    """Under the account's lock, as the ring starts."""
    if (telephone := telephone_of(ring.account_id)) and telephone.rings and ring.kind != Ring.Kind.NOTICE:
        phone = new_call(ring.account, Purpose.RING, telephone.number)
        phone.ring = ring
        phone.save()
        ringing.record(ring, life.ROUTE, Outcome.PENDING)
        life.look_at(phone, ring.pushes_at + PAGES_REPORT_WITHIN)


def ring_if_unanswered(phone: PhoneCall) -> None:
    with transaction.atomic():
        ring = ringing.review(phone.account_id)
        phone.refresh_from_db()
        if phone.state != State.QUEUED:
            return None
        if not (ring and ring == phone.ring):
            return life.end(phone, "ring_over")
        if not Telephone.objects.filter(pk=phone.account_id, number=phone.number, rings=True).exists():
            return life.end(phone, "removed")
        if (turn := ring.pushes_at + _head_start(ring)) > timezone.now():
            return life.look_at(phone, turn)
        if ring.state == Ring.State.CLAIMED:
            return life.look_at(phone, timezone.now() + PAGES_REPORT_WITHIN)
        numbers.diallable(phone.number, carrier.configured())
        costs.limit_calls(phone)
        life.begin(phone)
        ringing.prolong(ring, RING_STAYS_OPEN)
    life.dial(phone)
    if phone.sid and phone.state != State.ENDED:
        with transaction.atomic():
            ringing.record(ring, life.ROUTE, Outcome.SENT)
            if ring == (still_open := ringing.open_ring(ring.account_id)):
                ringing.prolong(still_open, RING_STAYS_OPEN)
    return None


def _head_start(ring: Ring) -> timedelta:
    others = Dispatch.objects.filter(ring=ring, outcome__in=[Outcome.SENT, Outcome.PENDING]).exclude(route=life.ROUTE)
    half_a_ring = timedelta(seconds=InstanceSettings.current().ring_seconds / 2)
    return min(HEAD_START, half_a_ring) if others.exists() else timedelta()


def keyed(kind: str, *parts: object) -> str:
    """Under SECRET_KEY, since no hash alone protects a few digits."""
    return salted_hmac(f"telephone.{kind}", ":".join(map(str, parts)), algorithm="sha256").hexdigest()
