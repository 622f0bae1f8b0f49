"""An account has one dictation at a time, on all servers together. The slot of one that died lapses by itself."""

from django.db import IntegrityError, transaction
from django.utils import timezone

from accounts.keys import digest, new_key
from accounts.models import Account, InstanceSettings, Token
from accounts.revocation import Revoked
from calls.actions import LEASE, TICKET_LIFETIME, require_grant, require_grant_now
from calls.models import Dictation
from calls.revoking import was_signed_out
from calls.runtime.account_speech import prepare_to_listen
from calls.runtime.engines import local_engine
from voicehook.database import on_event_loop
from voicehook.refusal import Refusal

TICKET_PREFIX = "vhd"
LONGEST_S = 1800


def reserve(account: Account, token: Token | None, language: str, site: str) -> tuple[Dictation, str]:
    require_grant(account)
    if local_engine().pool.is_full:
        raise Refusal(503, "busy", "The server is hearing all the speech it can. Try again in a minute.")
    language, ticket = on_event_loop(prepare_to_listen, account, language), new_key(TICKET_PREFIX)
    Dictation.objects.filter(account=account, lease_until__lt=timezone.now()).delete()
    slot = Dictation(account=account, token=token, ticket_digest=digest(ticket), site=site, language=language)
    slot.lease_until = timezone.now() + TICKET_LIFETIME
    try:
        with transaction.atomic():
            slot.save(force_insert=True)
    except IntegrityError:
        _require_token(slot)
        raise Refusal(409, "dictation_active", "This account is dictating already. Stop there first.") from None
    if not token and was_signed_out(account):  # while the slot was being made
        release(slot)
        raise Revoked
    return slot, ticket


def redeem(dictation_id: str, ticket: str, origin: str | None, *, is_own_origin: bool) -> Dictation:
    """A page that the ticket is not for does not use it up."""
    slot = Dictation.objects.select_related("account").filter(ticket_digest=digest(ticket)).first()
    if slot is None or str(slot.pk) != dictation_id:
        raise Refusal(401, "ticket_wrong", "That is not a ticket for this dictation, or the dictation is over.")
    if not (origin in (None, slot.site) if slot.site else is_own_origin):
        raise Refusal(403, "wrong_origin", "That ticket was made for a page of another origin.")
    if slot.lease_until < (now := timezone.now()):
        raise Refusal(401, "ticket_expired", f"That ticket has expired. Each lasts {TICKET_LIFETIME.seconds} s.")
    if not Dictation.objects.filter(pk=slot.pk, is_open=False).update(is_open=True, lease_until=now + LEASE):
        raise Refusal(401, "ticket_used", "That ticket has been used. Each lets one connection in.")
    return slot


def renew(slot: Dictation) -> None:
    """Refuses once it may not go on."""
    _require_token(slot)
    require_grant_now(slot.account_id)
    if not Dictation.objects.filter(pk=slot.pk).update(lease_until=timezone.now() + LEASE):
        if not slot.token_id and was_signed_out(slot.account):
            raise Refusal(401, "signed_out", "The dictation ended because the account's browsers were signed out.")
        raise Refusal(410, "replaced", "A newer dictation took this one's place.")


def release(slot: Dictation) -> None:
    Dictation.objects.filter(pk=slot.pk).delete()


def longest_s() -> int:
    return InstanceSettings.current().max_call_seconds or LONGEST_S


def _require_token(slot: Dictation) -> None:
    if slot.token_id and not Token.objects.filter(pk=slot.token_id).exists():
        raise Refusal(401, "token_revoked", Revoked().detail)
