"""Ends calls from outside them, with their guests, agents and tickets, on whichever server they run."""

from django.db import IntegrityError
from django.db.models import QuerySet
from django.db.models.signals import post_save, pre_delete
from django.dispatch import receiver

from accounts.models import Account, InstanceSettings, Token
from accounts.revocation import Revoked
from accounts.signals import signed_out_everywhere
from calls.actions import end_calls
from calls.models import Call, Dictation, OperatorSession
from voicehook import news


def cut_off(calls: QuerySet[Call], reason: str) -> list[Call]:
    """Returns those that were still open. The record ends first; each room hears the news and reads it."""
    if ending := list(calls.exclude(state=Call.State.ENDED)):
        end_calls(Call.objects.filter(pk__in=[call.pk for call in ending]), reason)
    for call in ending:
        news.publish(call.account_id, "revoked", call=call.pk)
    return ending


def tell_dictations(dictations: QuerySet[Dictation]) -> None:
    """Each then asks the database whether it may go on."""
    for account_id in dictations.values_list("account", flat=True):
        news.publish(account_id, "revoked")


def tie_to_token(call: Call, token: Token | None) -> None:
    """A token that was handed a call's ticket or its invite takes the call with it when it is revoked."""
    if token:
        try:
            call.tokens.add(token)
        except IntegrityError:  # it was revoked while the call was being made
            cut_off(Call.objects.filter(pk=call.pk), "token_revoked")
            raise Revoked from None


def was_signed_out(as_it_asked: Account) -> bool:
    return not Account.objects.filter(pk=as_it_asked.pk, session_salt=as_it_asked.session_salt).exists()


def require_still_signed_in(call: Call, as_it_asked: Account) -> None:
    """A browser may have been signed out while its call was being made."""
    if was_signed_out(as_it_asked):
        cut_off(Call.objects.filter(pk=call.pk), "signed_out")
        raise Revoked


@receiver(signed_out_everywhere)
def signed_out(account: Account, **_: object) -> None:
    """Whoever started a call, any of the browsers may have joined it, or copied its invite or its guest link."""
    if account.is_active:  # disabling it ends them with a reason of its own
        cut_off(account.calls.all(), "signed_out")
    Dictation.objects.filter(account=account, token=None).delete()  # one that runs finds its slot gone


@receiver(pre_delete, sender=Token)
def token_revoked(instance: Token, **_: object) -> None:
    # A session may ring after its call. Those of an open call stay, to learn why it ended.
    OperatorSession.objects.filter(call__tokens=instance, call__state=Call.State.ENDED).delete()
    cut_off(Call.objects.filter(tokens=instance), "token_revoked")


@receiver(post_save, sender=Account)
def account_saved(instance: Account, **_: object) -> None:
    if not (instance.is_active and instance.can_use_voice):
        cut_off(instance.calls.all(), "not_granted")
        tell_dictations(Dictation.objects.filter(account=instance))


@receiver(post_save, sender=InstanceSettings)
def instance_settings_saved(instance: InstanceSettings, **_: object) -> None:
    if not instance.voice_enabled:
        cut_off(Call.objects.all(), "voice_off")
        tell_dictations(Dictation.objects.all())


@receiver(pre_delete, sender=Call)
def call_deleted(instance: Call, **_: object) -> None:
    if instance.state == Call.State.LIVE:
        news.publish(instance.account_id, "revoked", call=instance.pk)
