import base64
import uuid
from datetime import datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models import Q
from django.utils.crypto import salted_hmac

from accounts.models import Account, Token
from calls.models.call import Call
from calls.models.conversation import Conversation, Question


class Ring(models.Model):
    """Voicehook asking a person to pick up.

    Its time runs only once a route has reached them, so no outage and no closed laptop can lose it.
    """

    class Kind(models.TextChoices):
        PERMISSION = "permission"
        QUESTION = "question"
        DONE = "done"
        REQUESTED = "requested"  # by the person, as is a test
        TEST = "test"
        NOTICE = "notice"  # a line from an agent. It takes the same routes, but there is nothing to pick up

    class State(models.TextChoices):
        RINGING = "ringing"
        CLAIMED = "claimed"  # a device holds the account's slot for it, and has yet to connect
        ACCEPTED = "accepted"
        DECLINED = "declined"
        MISSED = "missed"
        SETTLED = "settled"  # nothing waits any more
        SILENCED = "silenced"  # by a switch, quiet hours or another call
        NOTED = "noted"

    OPEN = (State.RINGING, State.CLAIMED)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="rings")
    kind = models.CharField(max_length=16, choices=Kind)
    state = models.CharField(max_length=16, choices=State, default=State.RINGING)
    title = models.CharField(max_length=64, blank=True)  # of a notice; a ring's words come from its causes
    text = models.TextField(blank=True)
    call = models.ForeignKey(Call, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    sounds_at = models.DateTimeField()  # until then, pages show it without a sound
    pushes_at = models.DateTimeField()  # until then, it stays on the pages
    expires_at = models.DateTimeField(null=True)  # none until it has reached the person
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(fields=["account"], condition=Q(state__in=["ringing", "claimed"]), name="one_ring")
        ]
        indexes = [models.Index(fields=["account", "-created_at"], name="newest_rings")]

    def __str__(self) -> str:
        return f"ring {self.pk}"

    @property
    def has_causes(self) -> bool:
        return self.kind in (self.Kind.PERMISSION, self.Kind.QUESTION, self.Kind.DONE)


class Cause(models.Model):
    """A question, or one result of a conversation, that a ring is for. Each can be the cause of only one."""

    ring = models.ForeignKey(Ring, models.CASCADE, related_name="causes")
    question = models.OneToOneField(Question, models.CASCADE, null=True, related_name="cause")
    conversation = models.ForeignKey(Conversation, models.CASCADE, null=True, related_name="causes")
    since = models.DateTimeField()  # of a result: its callback's `due_at`

    class Meta:
        ordering = ["since"]
        constraints = [models.UniqueConstraint(fields=["conversation", "since"], name="result_rings_once")]

    def __str__(self) -> str:
        return f"cause {self.pk}"


class QuietHours(models.Model):
    account = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="+")
    on = models.BooleanField(default=False)
    starts = models.TimeField(default="22:00")
    ends = models.TimeField(default="07:00")
    zone = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"quiet hours {self.pk}"

    def cover(self, moment: datetime) -> bool:
        clock = moment.astimezone(ZoneInfo(self.zone)).time()
        if self.starts < self.ends:
            return self.on and self.starts <= clock < self.ends
        return self.on and not self.ends <= clock < self.starts


class Device(models.Model):
    """A browser's subscription to web push."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="devices")
    token = models.ForeignKey(Token, models.CASCADE, null=True, related_name="+")  # that added it, if one did
    name = models.CharField(max_length=60)
    endpoint = models.CharField(max_length=2000, unique=True)
    p256dh = models.CharField(max_length=100)
    auth = models.CharField(max_length=30)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"device {self.pk}"


class Webhook(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="webhooks")
    url = models.CharField(max_length=2000)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"webhook {self.pk}"

    @property
    def name(self) -> str:
        """The rest of the address may be a secret."""
        return urlsplit(self.url).hostname or ""

    @property
    def secret(self) -> str:
        """It derives from SECRET_KEY, so a copy of the database cannot sign."""
        key = salted_hmac("rings.webhook", self.pk.hex, algorithm="sha256").digest()
        return f"whsec_{base64.b64encode(key).decode()}"


class Dispatch(models.Model):
    """One message on one route, and what became of it."""

    class Outcome(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"  # the far side took it, which is not to say that anyone looked
        SUPPRESSED = "suppressed"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    ring = models.ForeignKey(Ring, models.CASCADE, null=True, related_name="dispatches")  # the one that it announces
    route = models.CharField(max_length=16)  # page, push, webhook, or that of whoever recorded it
    target = models.CharField(max_length=255, blank=True)  # in words, so that it outlives a dead device
    device = models.ForeignKey(Device, models.SET_NULL, null=True, related_name="dispatches")
    webhook = models.ForeignKey(Webhook, models.SET_NULL, null=True, related_name="dispatches")
    body = models.TextField(blank=True)  # of a webhook that announces no ring
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.PENDING)
    detail = models.CharField(max_length=200, blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    due_at = models.DateTimeField(null=True, db_index=True)  # of the next attempt, which includes after a crash

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"dispatch {self.pk}"
