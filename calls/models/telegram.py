from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import Account, Token
from calls.models.conversation import Conversation, Question, Relay
from voicehook.encrypted import EncryptedField

LONGEST_PROBLEM = 200


class TelegramBot(models.Model):
    """An account has one, and for a moment a second that is about to replace it."""

    id = models.BigIntegerField(primary_key=True)  # Telegram's
    account = models.ForeignKey(Account, models.CASCADE, related_name="telegram_bots")
    token = EncryptedField(editable=False)
    bound_with = models.ManyToManyField(Token, related_name="+")  # each saw a start code, so revoking it unbinds
    name = models.CharField(max_length=128)
    username = models.CharField(max_length=64)
    language = models.CharField(max_length=8)
    start_code = models.CharField(max_length=64, blank=True)  # whoever sends it becomes the bound person
    start_until = models.DateTimeField()
    chat_id = models.BigIntegerField(null=True)
    chat_type = models.CharField(max_length=16, blank=True)
    person_id = models.BigIntegerField(null=True)
    person_name = models.CharField(max_length=200, blank=True)
    is_binding = models.BooleanField(default=True)  # until `bind_telegram` has reported how it ended
    offset = models.BigIntegerField(default=0)  # of the first update that has not been handled
    # Its answers come aloud too, until the person types.
    spoken_to = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="+")
    receive_problem = models.CharField(max_length=LONGEST_PROBLEM, blank=True)
    send_problem = models.CharField(max_length=LONGEST_PROBLEM, blank=True)
    server = models.CharField(max_length=32, blank=True)  # the process that runs it, until the lease is over
    lease_until = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"bot {self.pk}"

    @classmethod
    def bound_to(cls, account_id: int) -> "TelegramBot | None":
        return cls.objects.filter(account=account_id).exclude(chat_id=None).first()

    @property
    def awaits_start(self) -> bool:
        return bool(self.start_code) and self.start_until > timezone.now()

    @property
    def start_link(self) -> str:
        return f"https://t.me/{self.username}?start={self.start_code}"


class TelegramMessage(models.Model):
    """Stored before it is sent. Afterwards it says what a reply to it, or a press on it, is about."""

    class Kind(models.TextChoices):
        QUESTION = "question"
        SCREEN = "screen"  # a menu: like a question, it takes a numeral for a button
        RING = "ring"
        NOTE = "note"
        VOICE = "voice"  # its text is sent as a voice note

    bot = models.ForeignKey(TelegramBot, models.CASCADE, related_name="messages")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.NOTE)
    key = models.CharField(max_length=200)  # its cause, so that each is told once
    is_unasked = models.BooleanField(default=False)  # so the switches apply
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="+")
    question = models.ForeignKey(Question, models.SET_NULL, null=True, related_name="+")
    wording = models.CharField(max_length=64, blank=True)  # a digest of the question as it was shown
    relay = models.ForeignKey(Relay, models.SET_NULL, null=True, related_name="+")
    blocks = models.JSONField()
    choices = models.JSONField(default=list)
    message_id = models.BigIntegerField(null=True)  # once it is sent
    shown = models.CharField(max_length=64, blank=True)  # a digest of how it looks in the chat
    is_settled = models.BooleanField(default=False)  # it is sent, and will not change again
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["bot", "key"], name="telegram_cause"),
            models.Index(fields=["bot", "message_id"], name="telegram_place"),
            models.Index(fields=["bot"], condition=Q(is_settled=False), name="telegram_unsettled"),
        ]

    def __str__(self) -> str:
        return f"message {self.pk}"
