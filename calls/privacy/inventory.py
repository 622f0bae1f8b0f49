"""Every table is either in a person's export, or left out for a reason. A test holds a new model to that."""

from typing import Any, NamedTuple

from django.apps import apps
from django.db.models import BinaryField, QuerySet

from accounts.models import Account
from voicehook.encrypted import EncryptedField

MACHINERY = ("server", "lease_until")


class Part(NamedTuple):
    model: str
    owner: str = "account"  # the way from a row to its account
    secret: tuple[str, ...] = ()  # beside digests and encrypted fields, which never go out

    def rows_of(self, account: Account) -> QuerySet[Any, dict[str, Any]]:
        model = apps.get_model(self.model)
        names = [
            field.attname
            for field in model._meta.concrete_fields
            if not isinstance(field, EncryptedField | BinaryField)
            and not field.name.endswith("digest")
            and field.name not in (*self.secret, *MACHINERY)
        ]
        rows = model._base_manager.filter(**{self.owner: account.pk}).order_by(*model._meta.ordering or ["pk"])
        return rows.values(*names)  # type: ignore[no-any-return]


EXPORTED = {
    "account": Part("accounts.Account", "pk", secret=("password", "session_salt")),
    "tokens": Part("accounts.Token"),
    "voice_settings": Part("accounts.VoiceSettings"),
    "switches": Part("accounts.Switches"),
    "budget": Part("billing.Budget"),
    "top_ups": Part("billing.TopUp", secret=("by",)),
    "receipts": Part("billing.Receipt"),
    "calls": Part("calls.Call"),
    "transcript_lines": Part("calls.TranscriptLine", "call__account"),
    "cards": Part("calls.Card", "call__account"),
    "files": Part("calls.File", "call__account"),
    "machines": Part("calls.Machine", secret=("key",)),
    "pairings": Part("calls.Pairing", secret=("code",)),
    "conversations": Part("calls.Conversation"),
    "journal_entries": Part("calls.Entry", "conversation__account"),
    "questions": Part("calls.Question"),
    "relays": Part("calls.Relay", "conversation__account"),
    "callbacks": Part("calls.Callback", "conversation__account"),
    "rings": Part("calls.Ring"),
    "ring_causes": Part("calls.Cause", "ring__account"),
    "ring_dispatches": Part("calls.Dispatch", "ring__account"),
    "quiet_hours": Part("calls.QuietHours"),
    "push_devices": Part("calls.Device", secret=("endpoint", "p256dh", "auth")),
    "webhooks": Part("calls.Webhook", secret=("url",)),
    "telegram_bots": Part("calls.TelegramBot", secret=("start_code",)),
    "telephone": Part("calls.Telephone"),
    "phone_calls": Part("calls.PhoneCall", secret=("reply", "sid")),
}

LEFT_OUT = {
    "It belongs to the installation": (
        "accounts.InstanceSettings",
        "accounts.Provider",
        "admin.LogEntry",
        "auth.Group",
        "auth.Permission",
        "billing.EuroRate",
        "billing.Price",
        "calls.Carrier",
        "contenttypes.ContentType",
    ),
    "It is a way in": (
        "accounts.SignInLink",
        "calls.LiveKitRoom",
        "calls.OperatorSession",
        "calls.Ticket",
        "sessions.Session",
    ),
    "It lasts only while work is under way": (
        "billing.Report",
        "billing.Reservation",
        "calls.Dictation",
        "calls.Memory",
    ),
    "It follows from what is exported": (
        "billing.Checkpoint",
        "billing.DayTotal",
        "billing.OriginTotal",
        "calls.TelegramMessage",
    ),
    "It is empty, as wrong passwords are counted in the cache": (
        "axes.AccessAttempt",
        "axes.AccessAttemptExpiration",
        "axes.AccessFailureLog",
        "axes.AccessLog",
    ),
}
