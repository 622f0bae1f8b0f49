import uuid

from django.db import models
from django.db.models import Q

from accounts.models import Account, Token, between
from calls.models.call import Call
from calls.models.conversation import Question
from calls.models.ring import Ring
from voicehook.encrypted import EncryptedField


class Carrier(models.Model):
    """The installation's account at Twilio. At most one row."""

    account_sid = models.CharField("account SID", max_length=34)
    auth_token = EncryptedField()
    number = models.CharField(max_length=16)
    countries = models.CharField("allowed countries", max_length=750)
    allows_special_numbers = models.BooleanField(
        default=False,
        help_text="Premium-rate, shared-cost, personal and pager numbers, which can cost many times more.",
    )
    longest_minutes = models.PositiveSmallIntegerField(
        "longest call", default=15, validators=between(1, 240), help_text="In minutes: 1 to 240."
    )

    class Meta:
        verbose_name = verbose_name_plural = "telephone carrier"

    def __str__(self) -> str:
        return "Twilio"


class Telephone(models.Model):
    """A number that its person has shown to be theirs."""

    MOST_WRONG_PINS = 10
    MOST_WRONG_PINS_DIALLING_IN = 5  # after which the rest can be tried only when called back

    account = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="+")
    number = models.CharField(max_length=16, unique=True)
    rings = models.BooleanField(default=True)
    pin_digest = models.CharField(max_length=64, blank=True)
    wrong_pins = models.PositiveSmallIntegerField(default=0)  # in a row

    def __str__(self) -> str:
        return f"telephone {self.pk}"

    @property
    def is_doubted(self) -> bool:
        return self.wrong_pins >= self.MOST_WRONG_PINS_DIALLING_IN

    @property
    def is_locked(self) -> bool:
        return self.wrong_pins >= self.MOST_WRONG_PINS


class PhoneCall(models.Model):
    """One connection at the carrier. It is a way into a `Call`, unless it ends before it gets there.

        confirming → queued → dialling → answered → ended

    A state may be skipped, and none comes back. So a number is dialled once, by whoever leaves `queued`.
    """

    class Purpose(models.TextChoices):
        VERIFY = "verify"
        RING = "ring"
        DIAL_IN = "dial_in"
        CALL_BACK = "call_back"
        THIRD_PARTY = "third_party"

    class State(models.TextChoices):
        CONFIRMING = "confirming"
        QUEUED = "queued"
        DIALLING = "dialling"
        ANSWERED = "answered"
        ENDED = "ended"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="phone_calls")
    purpose = models.CharField(max_length=16, choices=Purpose)
    number = models.CharField(max_length=16)
    language = models.CharField(max_length=8)
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    reason = models.CharField(max_length=32, blank=True)
    detail = models.CharField(max_length=300, blank=True)  # where the reason does not say it all
    call = models.OneToOneField(Call, models.SET_NULL, null=True, related_name="phone_call")
    ring = models.OneToOneField(Ring, models.SET_NULL, null=True, related_name="phone_call")

    brief = models.JSONField(null=True)  # of a call to a third party, until it ends
    hangs_up_on_voicemail = models.BooleanField(default=False)
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")  # that asked for it
    confirmation = models.OneToOneField(Question, models.SET_NULL, null=True, related_name="phone_call")

    created_at = models.DateTimeField(auto_now_add=True)
    dialled_at = models.DateTimeField(null=True)
    answered_at = models.DateTimeField(null=True)
    attached_at = models.DateTimeField(null=True)  # when its one stream began
    released_at = models.DateTimeField(null=True)  # when the carrier said that it was over
    due_at = models.DateTimeField(null=True, db_index=True)  # of the next look at it; none once all is settled

    sid = models.CharField(max_length=34, blank=True)
    step = models.PositiveSmallIntegerField(default=0)  # how many of the carrier's questions have been taken up
    reply = models.TextField(blank=True)  # to the last of them, should it come again

    item = models.CharField(max_length=100, blank=True)  # as the ledger knows it
    minute_microusd = models.PositiveBigIntegerField(null=True)  # none: unpriced
    paid_minutes = models.PositiveSmallIntegerField(default=0)  # for which headroom is held
    uncharged_seconds = models.PositiveIntegerField(null=True)  # billed in another currency, and waiting for a price
    cost_microusd = models.PositiveBigIntegerField(null=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [models.UniqueConstraint(fields=["sid"], condition=~Q(sid=""), name="one_sid")]
        indexes = [models.Index(fields=["account", "-created_at"], name="newest_phone_calls")]

    def __str__(self) -> str:
        return f"phone call {self.pk}"

    @property
    def origin(self) -> str:
        """What the ledger knows it by."""
        return self.call.origin if self.call else f"phone:{self.pk}"
