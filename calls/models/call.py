import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import Account, Mode, Token


class Call(models.Model):
    class State(models.TextChoices):
        INVITED = "invited"  # an agent made it, and waits for the person
        RESERVED = "reserved"  # holds the account's slot until the person connects
        LIVE = "live"
        ENDED = "ended"

    IN_SLOT = (State.RESERVED, State.LIVE)  # an account has one such call at most

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="calls")
    slug = models.SlugField(unique=True)
    language = models.CharField(max_length=8)
    mode = models.CharField(max_length=16, choices=Mode, default=Mode.PIPELINE)
    solo = models.BooleanField(default=True)  # the first agent and Delta have one voice
    conversation = models.ForeignKey("Conversation", models.SET_NULL, null=True, related_name="calls")  # at its start
    rung = models.BooleanField(default=False)  # the person answered a ring, so it opens with what waits for them
    by_telephone = models.BooleanField(default=False)
    brief = models.JSONField(null=True)  # only of a call to a third party, which the account's person is not in
    tokens = models.ManyToManyField(Token, related_name="+")  # revoking any of them ends it
    state = models.CharField(max_length=16, choices=State, default=State.RESERVED)
    reason = models.CharField(max_length=32, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    # The channel of the process that runs the room. It is believed only until the lease runs out.
    server = models.CharField(max_length=100, blank=True)
    lease_until = models.DateTimeField()
    term = models.PositiveIntegerField(default=0, db_default=0)  # how many times a server has taken it
    revivable = models.BooleanField(default=False, db_default=False)  # it can go on after its server has stopped

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["account"], condition=Q(state__in=["reserved", "live"]), name="one_slot")
        ]
        indexes = [
            models.Index(fields=["lease_until"], condition=~Q(state="ended"), name="open_calls"),
            models.Index(fields=["account", "-created_at"], name="newest_calls"),
        ]

    def __str__(self) -> str:
        return self.slug

    @property
    def origin(self) -> str:
        """What the ledger knows it by."""
        return f"call:{self.pk}"

    @property
    def is_duplex(self) -> bool:
        """In live mode. That a call is `LIVE` says only that it is under way."""
        return self.mode == Mode.LIVE

    @property
    def is_revived(self) -> bool:
        return self.term > 1

    @property
    def seconds(self) -> int:
        return round(((self.ended_at or timezone.now()) - self.started_at).total_seconds()) if self.started_at else 0


class Ticket(models.Model):
    """Lets one socket into one call, once."""

    call = models.ForeignKey(Call, models.CASCADE, related_name="tickets")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used = models.BooleanField(default=False)
    guest_name = models.CharField(max_length=40, blank=True)

    def __str__(self) -> str:
        return f"ticket {self.pk}"


class TranscriptLine(models.Model):
    call = models.ForeignKey(Call, models.CASCADE, related_name="lines")
    key = models.CharField(max_length=32)
    role = models.CharField(max_length=16)
    speaker = models.CharField(max_length=150)
    text = models.TextField()
    unspoken = models.TextField(blank=True)
    at = models.DateTimeField()
    timings_ms = models.JSONField(default=dict)

    class Meta:
        ordering = ["at", "pk"]
        constraints = [models.UniqueConstraint(fields=["call", "key"], name="line_once")]

    def __str__(self) -> str:
        return self.key


class OperatorSession(models.Model):
    """Outlives the room, so that an agent which asks late learns how its call ended."""

    call = models.ForeignKey(Call, models.CASCADE, related_name="sessions")
    digest = models.CharField(max_length=64, unique=True)
    identity = models.CharField(max_length=128)

    def __str__(self) -> str:
        return self.identity


class File(models.Model):
    """An upload for other agents, or a card's image. In the database, so that any server can hand it out."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    call = models.ForeignKey(Call, models.CASCADE, related_name="files")
    is_card = models.BooleanField()
    name = models.CharField(max_length=200, blank=True)
    mime = models.CharField(max_length=100)
    size = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    content = models.BinaryField()

    def __str__(self) -> str:
        return self.id.hex


class Card(models.Model):
    """Something that an agent showed."""

    call = models.ForeignKey(Call, models.CASCADE, related_name="cards")
    key = models.CharField(max_length=16)
    kind = models.CharField(max_length=16)
    speaker = models.CharField(max_length=64)
    title = models.TextField(blank=True)
    text = models.TextField(blank=True)
    image = models.ForeignKey(File, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField()

    class Meta:
        ordering = ["at", "pk"]
        constraints = [models.UniqueConstraint(fields=["call", "key"], name="card_once")]

    def __str__(self) -> str:
        return self.key
