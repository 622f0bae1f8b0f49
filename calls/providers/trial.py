"""The admin's test of a provider. It asks only for what costs nothing."""

from accounts.models import Provider
from voicehook.providers import Job, Kind, openai_client, provider_failures


async def doubts_about(provider: Provider) -> list[str]:
    """Raises `ProviderFailed` if the address or the key is wrong."""
    endpoint = provider.endpoint
    async with await openai_client(endpoint) as client:
        with provider_failures(provider.name):
            listed = {model.id: getattr(model, "shutdown_date", None) async for model in client.models.list()}
    if endpoint.kind == Kind.AZURE:  # it lists models, and requests name deployments
        return []
    used = [model for job in Job if (model := provider.model_for(job))]
    return [
        *(f"It does not list {model}." for model in used if model not in listed),
        *(f"{model} shuts down on {listed[model]}." for model in used if listed.get(model)),
    ]
