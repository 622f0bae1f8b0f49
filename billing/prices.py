from dataclasses import dataclass

from django.utils import timezone

from accounts.models import Provider
from billing.limits import OverLimit, midnight, month_after
from billing.models import Budget, Price, Unit
from voicehook.providers import Job, Kind

LOCAL = "local"  # this server's own speech
LOCAL_ITEMS = ("recognition", "synthesis")


@dataclass(frozen=True)
class Rate:
    """A price as it was when the work began."""

    provider: str
    item: str
    unit: Unit
    microusd: int

    def cost(self, quantity: int) -> int:
        """Rounded up, so ask for a whole total and never add up parts."""
        priced_quantity = 60_000 if self.unit == Unit.MILLISECONDS else 1_000_000
        return -(-quantity * self.microusd // priced_quantity)


def units_of(provider: Provider, job: Job) -> tuple[Unit, ...]:
    """What the provider bills that job by."""
    if job == Job.CHAT or (job == Job.SYNTHESIS and provider.kind in (Kind.OPENAI, Kind.AZURE)):
        return Unit.INPUT_TOKENS, Unit.OUTPUT_TOKENS
    return (Unit.CHARACTERS if job == Job.SYNTHESIS else Unit.MILLISECONDS,)


def rates_for(account_id: int, provider: Provider, job: Job) -> tuple[Rate, ...]:
    """One for each of `units_of`."""
    return tuple(rate_for(account_id, provider.name, provider.model_for(job), unit) for unit in units_of(provider, job))


def rate_for(account_id: int, provider: str, item: str, unit: Unit) -> Rate:
    if provider != LOCAL and Provider.objects.filter(pk=provider, free=True).exists():
        return Rate(provider, item, unit, 0)
    price = Price.objects.filter(provider=provider, item=item, unit=unit).first()
    if price is None and provider != LOCAL and Budget.of(account_id).is_limited:
        detail = f"This account has a limit, and {provider} {item} has no price per {unit.label}. An admin can set it."
        raise OverLimit("unpriced_model", detail, midnight(month_after(timezone.now().date())))
    return Rate(provider, item, unit, price.microusd if price else 0)
