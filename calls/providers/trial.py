from accounts.models import Provider
from calls.speech.cloud.link import SERVICES
from voicehook.providers import Job


async def doubts_about(provider: Provider) -> list[str]:
    """Asks only for what costs nothing. Raises `ProviderFailed` if the address or the key is wrong."""
    service = SERVICES[provider.endpoint.kind](provider.endpoint)
    await service.open()
    try:
        with service.failures():
            return await service.doubts([model for job in Job if (model := provider.model_for(job))])
    finally:
        await service.close()
