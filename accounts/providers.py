"""Which provider does a job for an account. With none chosen, nothing leaves this server."""

from datetime import timedelta

from django.utils import timezone

from accounts.models import Provider, VoiceSettings
from voicehook.providers import Job, ProviderFailed
from voicehook.refusal import Refusal


class ProviderUnavailable(Refusal):
    def __init__(self, provider: Provider, problem: str) -> None:
        super().__init__(503, "provider_unavailable", f"The provider {provider} {problem}.")


def provider_for(account_id: int, job: Job) -> Provider | None:
    """Refuses if the chosen one cannot work now. Another provider never takes its place."""
    chosen = VoiceSettings.objects.filter(pk=account_id).values(f"{job}_provider")
    provider = Provider.objects.filter(pk__in=chosen).first()
    if provider is None:
        return None
    if not provider.model_for(job):
        raise ProviderUnavailable(provider, f"no longer has a {job} model. Choose another in your voice settings")
    if provider.lacks_key:
        raise ProviderUnavailable(provider, "has no key that can be read. An admin must enter it again")
    if provider.rests_until and provider.rests_until > timezone.now():
        raise ProviderUnavailable(provider, f"is over its rate limit until {provider.rests_until:%H:%M:%S} UTC")
    return provider


def note_failure(failure: ProviderFailed) -> None:
    """A provider that has said when to come back is left alone until then, by every account and server."""
    if failure.rest_s:
        until = timezone.now() + timedelta(seconds=failure.rest_s)
        Provider.objects.filter(pk=failure.provider).update(rests_until=until)
