import asyncio

import pytest
from aiohttp import web
from django.conf import settings
from huggingface_hub import constants
from playwright.async_api import expect

from tests.clients import until
from tests.providers.speech import ElevenLabs
from tests.providers.stand_in import StandIn
from tests.server.chromium import button
from tests.server.signing_in import signed_in_page
from tests.server.test_page import assert_accessible

SIZE = 25 * 2**20


class Hub(StandIn):
    """Has only the recogniser's first file, and stops halfway through it until it may go on."""

    def __init__(self):
        super().__init__()
        self.may_go_on = asyncio.Event()

    def routes(self):
        return [web.get("/openai/whisper-small/generation_config.json", self.file)]

    def takes(self, headers):
        return True

    async def file(self, request):
        headers = {"Content-Length": str(SIZE), "ETag": f'"{"e" * 64}"', "X-Repo-Commit": "c" * 40}
        await (reply := web.StreamResponse(headers=headers)).prepare(request)
        if request.method == "GET":
            await reply.write(bytes(SIZE // 2))
            await self.may_go_on.wait()
            await reply.write(bytes(SIZE // 2))
        return reply


@pytest.fixture
async def hub(monkeypatch, tmp_path):
    async with Hub() as hub:
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.address + "/{repo_id}/{filename}")
        monkeypatch.setattr(settings, "MODELS_FOLDER", tmp_path)
        yield hub


async def states(person):
    return {model["job"]: model["state"] for model in await person.ok("GET", "/voice/models")}


async def test_choosing_a_language_shows_its_download_and_what_is_missing_before_a_call(person, hub, monkeypatch):
    assert (await states(person), hub.requests) == ({}, [])
    async with signed_in_page(person) as page, ElevenLabs() as service:
        await service.add()
        await page.goto(f"{person.url}/settings")
        await page.get_by_label("Language of calls").select_option("de")
        await page.get_by_role("combobox", name="Speaking").select_option(service.name)
        await page.get_by_role("combobox", name=f"Voice at {service.name}").select_option("Ben")
        await button(page, "Save").click()
        await expect(page.locator("#models")).to_contain_text("of 26 MB", timeout=30_000)
        await expect(page.locator("#models")).to_contain_text("If your provider fails, answers come as text.")
        await assert_accessible(page)
        assert await states(person) == {"recognition": "fetching", "synthesis": "failed"}
        chosen = await person.ok("GET", "/auth/me/voice")
        assert (chosen["synthesisProvider"], chosen["providerVoice"], chosen["liveProvider"]) == (
            service.name,
            "Ben",
            None,
        )

        await person.prefer(synthesisProvider=None)
        hub.may_go_on.set()
        await page.goto(person.url)
        await expect(page.locator("#models")).to_contain_text("so calls cannot start", timeout=30_000)
        asked = len(hub.requests)
        await button(page, "Try again").first.click()
        await until(lambda: len(hub.requests) > asked)

    async def loaded(*_):
        pass

    monkeypatch.setattr("calls.admission.load_for", loaded)
    (warning,) = (await person.reserve())["warnings"]
    assert "de_DE-thorsten-medium" in warning


async def test_a_model_that_is_on_the_disk_is_ready(person):
    await person.prefer(recognition="accurate")
    while (found := await states(person)) == {"recognition": "fetching"}:
        pass
    assert found == {"recognition": "ready"}
