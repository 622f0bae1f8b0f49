import uuid
from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from accounts.models import Account


class Unit(models.TextChoices):
    """What a quantity counts. The label is what a price is for."""

    MILLISECONDS = "ms", "minute"
    CHARACTERS = "characters", "million characters"
    INPUT_TOKENS = "input_tokens", "million input tokens"
    OUTPUT_TOKENS = "output_tokens", "million output tokens"


class Price(models.Model):
    provider = models.CharField(max_length=64, help_text="An engine, such as “local”.")
    item = models.CharField("model", max_length=100, help_text="For “local”: “recognition” or “synthesis”.")
    microusd = models.PositiveBigIntegerField("price")
    unit = models.CharField("for each", max_length=16, choices=Unit, default=Unit.MILLISECONDS)

    class Meta:
        ordering = ["provider", "item", "unit"]
        constraints = [models.UniqueConstraint(fields=["provider", "item", "unit"], name="priced_once")]

    def __str__(self) -> str:
        return f"{self.provider} {self.item}"


class EuroRate(models.Model):
    """At most one row. It changes what a call shows, and never the ledger."""

    eur_per_usd = models.DecimalField(
        "euros for a dollar",
        max_digits=8,
        decimal_places=6,
        validators=[MinValueValidator(Decimal("0.1")), MaxValueValidator(10)],
    )

    def __str__(self) -> str:
        return f"$1 = €{self.eur_per_usd.normalize():f}"

    @classmethod
    def current(cls) -> float | None:
        rate = cls.objects.first()
        return float(rate.eur_per_usd) if rate else None


class Budget(models.Model):
    """Every change to an account's money holds the lock on this row."""

    account = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="+")
    limit_microusd = models.PositiveBigIntegerField("monthly limit", null=True, blank=True)
    allowance_microusd = models.PositiveBigIntegerField("daily free allowance", null=True, blank=True)
    wallet_microusd = models.BigIntegerField("wallet", null=True, blank=True)  # below 0 after an outside cost
    # What had been spent in that month when it was reset.
    baseline_month = models.DateField(null=True, blank=True)
    baseline_microusd = models.PositiveBigIntegerField(default=0)
    latched_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"budget of {self.account}"

    @classmethod
    def of(cls, account_id: int) -> "Budget":
        return cls.objects.filter(pk=account_id).first() or cls(pk=account_id)

    @property
    def is_prepaid(self) -> bool:
        return self.allowance_microusd is not None or self.wallet_microusd is not None

    @property
    def is_limited(self) -> bool:
        return self.limit_microusd is not None or self.is_prepaid


class TopUp(models.Model):
    account = models.ForeignKey(Account, models.CASCADE, related_name="+")
    microusd = models.BigIntegerField()  # closing a wallet takes its balance out
    by = models.CharField(max_length=150)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "top-up"

    def __str__(self) -> str:
        return f"top-up {self.pk}"


class Reservation(models.Model):
    """Headroom for work under way. One that lapses stands for work whose cost was never written."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    account = models.ForeignKey(Account, models.CASCADE, related_name="+")
    origin = models.CharField(max_length=100)
    microusd = models.PositiveBigIntegerField()
    lapses_at = models.DateTimeField()
    is_billed = models.BooleanField(default=True)  # by a provider; if not, there is nothing to reconcile

    def __str__(self) -> str:
        return self.origin


class Usage(models.Model):
    account = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=255)
    origin = models.CharField(max_length=100)  # what it was for, such as one call
    provider = models.CharField(max_length=64)
    item = models.CharField(max_length=100)
    unit = models.CharField(max_length=16, blank=True)
    quantity = models.PositiveBigIntegerField(default=0)
    cost_microusd = models.PositiveBigIntegerField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.key


class Report(Usage):
    """Usage that waits to be settled. With a unit it is a running total for its key; without, a single cost."""

    class Meta:
        indexes = [models.Index(fields=["account"], name="unsettled")]


class Receipt(Usage):
    """Never changed or deleted, so that no report can be charged twice."""

    free_microusd = models.PositiveBigIntegerField(default=0)
    wallet_microusd = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "key"], name="charged_once")]
        indexes = [
            models.Index(fields=["account", "id"], name="receipts_in_order"),
            models.Index(fields=["account", "at"], name="receipts_by_time"),
        ]


class Checkpoint(models.Model):
    """How much of a running total has been charged."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=255)
    quantity = models.PositiveBigIntegerField(default=0)
    cost_microusd = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "key"], name="one_checkpoint")]

    def __str__(self) -> str:
        return self.key


class DayTotal(models.Model):
    """The sum of an account's receipts from one provider on one UTC day."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    provider = models.CharField(max_length=64)
    cost_microusd = models.PositiveBigIntegerField(default=0)
    free_microusd = models.PositiveBigIntegerField(default=0)
    duration_ms = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "day", "provider"], name="one_day_total")]

    def __str__(self) -> str:
        return f"{self.provider} on {self.day}"


class OriginTotal(models.Model):
    """The sum of an account's receipts for one origin."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="+")
    origin = models.CharField(max_length=100)
    cost_microusd = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["origin", "account"], name="one_origin_total")]

    def __str__(self) -> str:
        return self.origin
