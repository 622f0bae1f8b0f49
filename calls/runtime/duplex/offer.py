"""Whether an account can have a live call, and at what price."""

from django.db.models import QuerySet

from accounts.models import Provider, VoiceSettings
from billing.limits import admit
from calls.runtime.funding import SHORTEST_CALL_S
from calls.runtime.hiring import Hire
from voicehook.providers import Job
from voicehook.refusal import Refusal


def live_providers() -> QuerySet[Provider]:
    return Provider.objects.exclude(live_model="")


def hire_for(preferences: VoiceSettings) -> Hire:
    """Refuses with 402, 404 or 503. Nothing stands in for the provider that the account chose."""
    if hire := Hire.of(preferences, Job.LIVE, preferences.language):
        admit(preferences.pk, SHORTEST_CALL_S * hire.per_second)
        return hire
    if live_providers().exists():
        raise Refusal(404, "live_off", "This account has not chosen a provider for live mode. See Settings → Voice.")
    raise Refusal(503, "live_not_configured", "No provider on this server has a live model. An admin can add one.")
