import html

import pytest
from django.db import connection

from accounts.models import Provider
from accounts.providers import note_failure, provider_for
from billing.limits import OverLimit
from billing.models import Budget, Price
from billing.prices import rates_for
from tests.providers.openai import Azure, OpenAI
from tests.providers.stand_in import Failure
from tests.server.signing_in import submit
from tests.server.test_admin import act, admin  # noqa: F401
from tests.server.test_control import data
from voicehook.database import in_database
from voicehook.providers import Job, ProviderFailed, openai_client, provider_failures
from voicehook.refusal import Refusal

PAGE = "/admin/accounts/provider/"


@pytest.fixture
async def service():
    async with OpenAI() as service:
        yield service


def stored_key(name):
    with connection.cursor() as cursor:
        cursor.execute('SELECT "key" FROM accounts_provider WHERE name = %s', [name])
        return cursor.fetchone()[0]


async def test_an_admin_adds_prices_and_tests_a_provider_and_never_sees_its_key_again(admin, service):  # noqa: F811
    name, change = service.name, f"{PAGE}{service.name}/change/"
    bare = service.address.removesuffix("v1")
    page = (await submit(admin, f"{PAGE}add/", name=name.upper(), kind="openai", address=bare, key=" right-key\n")).body
    assert ("gpt-live-1.1" in page, 'value="0.05"' in page, "right-key" in page) == (True, True, False)
    assert "right-key" not in await in_database(stored_key, name)

    jobs = {"recognition_model": "whisper-1", "recognition_price_ms": "$0.0045", "chat_model": "typo"}
    assert "No price for typo." in (await submit(admin, change, address=service.address, **jobs)).body
    assert (await in_database(Price.objects.get, provider=name, item="whisper-1")).microusd == 4500
    verdict = await act(admin, PAGE, "test", name)
    assert "takes the key. It does not list typo. whisper-1 shuts down on 2027-02-26." in verdict

    assert "Enter an address" in (await submit(admin, change, address="http://127.0.0.1:80800/v1")).body
    assert "Enter the key again" in (await submit(admin, change, address=f"{service.address}/elsewhere")).body
    await submit(admin, change, address=service.address, key="wrong-key")
    verdict = html.unescape(await act(admin, PAGE, "test", name))
    assert ("refused the key" in verdict, "right-key" in verdict) == (True, False)


async def test_an_account_chooses_a_provider_for_each_job(person, service):
    await service.add()
    listed = next(p for p in (await person.ok("GET", "/voice/catalog"))["providers"] if p["name"] == service.name)
    assert (set(listed), set(listed["models"])) == (
        {"name", "kind", "free", "models", "voices"},
        {"recognition", "synthesis", "live"},
    )
    assert (await person.ok("GET", "/auth/me/voice"))["synthesisProvider"] is None
    for wrong in ({"chatProvider": service.name}, {"liveProvider": "nobody"}, {"providerVoice": "cedar"}):
        assert (await person.ask("PATCH", "/auth/me/voice", {"expectedRevision": 0, **wrong})).status == 422

    await person.prefer(synthesisProvider=service.name, providerVoice="cedar")
    assert (await person.ok("GET", "/auth/me/voice"))["synthesisProvider"] == service.name
    assert (await in_database(provider_for, person.account.pk, Job.SYNTHESIS)).key == "right-key"
    assert await in_database(provider_for, person.account.pk, Job.RECOGNITION) is None
    await in_database(Provider.objects.filter(pk=service.name).delete)
    assert (await person.ok("GET", "/auth/me/voice"))["synthesisProvider"] is None


async def test_the_client_takes_nothing_from_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "stray")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: stray")
    async with Azure() as azure, await openai_client((await azure.add()).endpoint) as client:
        await client.models.list()
    assert "stray" not in azure.requests[0].headers.values()


@pytest.mark.parametrize("over", ["http", "socket"])
async def test_a_rate_limited_provider_is_asked_once_and_then_left_alone(person, service, over):
    provider = await service.serve(person.account, "live")
    service.failure = Failure(429, {"Retry-After": "90"})
    async with await openai_client(provider.endpoint) as client:
        with pytest.raises(ProviderFailed) as failed, provider_failures(provider.name):
            await (client.models.list() if over == "http" else client.live.connect().enter())
    assert (failed.value.status, failed.value.reason, len(service.requests)) == (502, "provider_rate_limited", 1)
    await in_database(note_failure, failed.value)
    with pytest.raises(Refusal) as refused:
        await in_database(provider_for, person.account.pk, Job.LIVE)
    assert (refused.value.status, refused.value.reason) == (503, "provider_unavailable")


async def test_only_a_free_provider_needs_no_price(person, service):
    await in_database(Budget.objects.update_or_create, {"limit_microusd": 5}, pk=person.account.pk)
    provider = await service.add()
    with pytest.raises(OverLimit, match="has no price"):
        await in_database(rates_for, person.account.pk, provider, Job.LIVE)
    await in_database(Provider.objects.filter(pk=provider.pk).update, free=True)
    assert [rate.microusd for rate in await in_database(rates_for, person.account.pk, provider, Job.LIVE)] == [0]


async def test_verify_tries_the_chosen_providers(person, service):
    async def outcomes():
        seams = (await data(person, "verify"))["seams"]
        return {seam["seam"]: seam["outcome"] for seam in seams if seam["seam"].startswith("provider")}

    await service.serve(person.account, "live")
    assert await outcomes() == {"provider.live": "pass"}
    service.key = "another-key"
    assert await outcomes() == {"provider.live": "fail"}
