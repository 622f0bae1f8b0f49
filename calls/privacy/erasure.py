"""A person deleting their words, or their account. What they spent stays in the ledger, under no name."""

import secrets

from django.contrib.admin.models import LogEntry
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import ManyToOneRel, Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Account
from accounts.throttle import account_with_password
from billing.models import TopUp
from calls.conversations import reports
from calls.models import Call, Callback, Dispatch, Entry, PhoneCall, Ring, TelegramMessage
from calls.privacy.batches import delete_in_batches
from calls.privacy.retention import ROWS_AT_ONCE, THREADS_AT_ONCE, settled_phone_calls
from calls.revoking import cut_off
from calls.rings import ringing
from calls.telegram.binding import unbind
from calls.telephone import life
from voicehook import news
from voicehook.refusal import Refusal
from voicehook.scrubbing import empty_write_ahead_log

APPS_THAT_STAY = ("billing", "admin")


def require_confirmation(request: HttpRequest, account: Account, name: str, password: str) -> None:
    if name.strip().casefold() != account.username.casefold():
        raise Refusal(422, "not_confirmed", _("That is not your account’s name. Nothing was deleted."))
    try:
        if account.has_usable_password() and not account_with_password(request, account.username, password):
            raise Refusal(422, "not_confirmed", _("That is not your password. Nothing was deleted."))
    except ValidationError as throttled:
        raise Refusal(429, "rate_limited", throttled.messages[0]) from None


def erase_words(account: Account) -> None:
    """Settings, tokens and routes stay. An agent that still runs comes back with a new conversation."""
    began = timezone.now()
    _erase_phone_calls(account)
    cut_off(account.calls.all(), "hangup")
    live = list(account.conversations.filter(ended_at=None).values_list("pk", flat=True))
    with transaction.atomic():  # or a result that falls due as its conversation ends would ring
        reports.end(account.conversations.all())
        Callback.objects.filter(conversation__account=account).delete()
    delete_in_batches(
        Entry.objects.filter(conversation__account=account, conversation__first_seen__lt=began), ROWS_AT_ONCE
    )
    delete_in_batches(account.conversations.filter(first_seen__lt=began), THREADS_AT_ONCE)
    delete_in_batches(account.calls.filter(state=Call.State.ENDED), THREADS_AT_ONCE)
    ringing.review(account.pk)  # ends a ring whose causes have gone
    for rows in (
        account.rings.exclude(state__in=Ring.OPEN),
        Dispatch.objects.filter(webhook__account=account, ring=None, due_at=None),
        TelegramMessage.objects.filter(bot__account=account),
    ):
        delete_in_batches(rows, ROWS_AT_ONCE)
    for conversation_id in live:
        news.publish(account.pk, "conversation_deleted", id=conversation_id)
    empty_write_ahead_log()


def erase_account(account: Account) -> None:
    """The name goes last, so that an admin can tell whose deletion a crash cut short."""
    _disable(account)
    unbind(account)
    erase_words(account)
    with transaction.atomic():
        relations = Account._meta.get_fields(include_hidden=True)
        for key in (relation.field for relation in relations if isinstance(relation, ManyToOneRel)):
            if key.model._meta.app_label not in APPS_THAT_STAY and key.model is not PhoneCall:
                key.model._base_manager.filter(**{key.name: account}).delete()
        account.phone_calls.update(number="")
        _make_nameless(account)
    empty_write_ahead_log()


def _erase_phone_calls(account: Account) -> None:
    """One that is yet to be paid for, or that a limit still counts, stays without whom it went to."""
    for phone in account.phone_calls.exclude(state=PhoneCall.State.ENDED):
        life.end(phone, "cancelled")
    settled_phone_calls().filter(account=account).delete()
    account.phone_calls.exclude(purpose=PhoneCall.Purpose.VERIFY).update(number="", detail="", reply="")


@transaction.atomic
def _disable(account: Account) -> None:
    # Locked, since two admins could otherwise each count on the other.
    admins = list(Account.objects.select_for_update().filter(is_superuser=True, is_active=True).order_by("pk"))
    if admins == [account]:
        raise Refusal(409, "last_admin", _("You are the only admin. Make another account an admin first."))
    account.is_active = account.is_superuser = account.is_staff = account.can_use_voice = account.can_call_others = (
        False
    )
    account.save()


def _make_nameless(account: Account) -> None:
    name, nobody = account.username, f"deleted-{secrets.token_hex(4)}"
    TopUp.objects.filter(by=name).update(by=nobody)
    is_theirs = Q(content_type__model="account", object_id=str(account.pk)) | Q(object_repr__endswith=f" of {name}")
    LogEntry.objects.filter(is_theirs).update(object_repr=nobody)
    account.username, account.last_login = nobody, None
    account.first_name = account.last_name = account.email = ""
    account.set_unusable_password()
    account.save()
