"""Letting the carrier's stream into a call."""

from collections.abc import Mapping

from django.core.signing import BadSignature, Signer
from django.utils import timezone

from calls.actions import issue_ticket
from calls.models import PhoneCall
from calls.room.phrases import phrases_for
from calls.telephone import carrier, life
from voicehook.refusal import Refusal

SALT = "telephone.stream"


def token_for(phone: PhoneCall) -> str:
    return Signer(salt=SALT).sign(phone.pk.hex)


def is_signed(headers: Mapping[str, str]) -> bool:
    """Twilio is reported to sign the address with a slash added, at times."""
    signature = headers.get("x-twilio-signature", "")
    return any(carrier.is_signed(carrier.stream_address() + end, {}, signature) for end in ("", "/"))


def redeem(token: str, sid: str) -> tuple[PhoneCall, str]:
    """Once. Returns a ticket for its call, in which a third party is no more than a guest."""
    try:
        phone_id = Signer(salt=SALT).unsign(token)
    except BadSignature:
        raise Refusal(401, "token_wrong", "That is not a stream token.") from None
    now, answered = timezone.now(), PhoneCall.objects.filter(pk=phone_id, sid=sid, state=PhoneCall.State.ANSWERED)
    waiting = answered.filter(attached_at=None, dialled_at__gt=now - life.ATTACH_WITHIN).exclude(call=None)
    if not waiting.update(attached_at=now):
        raise Refusal(401, "token_used", "That stream token has been used, has expired, or is for another call.")
    phone = PhoneCall.objects.select_related("call").get(pk=phone_id)
    assert phone.call
    return phone, issue_ticket(phone.call, phrases_for(phone.language).line("other_party") if phone.call.brief else "")


def closed(phone: PhoneCall, failure: str) -> None:
    """A third party's result waits for the end of the call's record, which comes after its last line."""
    if failure or phone.purpose != PhoneCall.Purpose.THIRD_PARTY:
        life.end(phone, failure or "hangup")
