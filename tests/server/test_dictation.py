import asyncio
import re
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from accounts.actions import sign_out_everywhere
from accounts.models import InstanceSettings
from billing.models import Budget
from calls.models import Dictation
from calls.runtime.stopping import interrupt_all
from calls.speech.audio import silence
from tests.clients import RATE_HZ, Api, Person, until
from tests.dictating import dictating
from tests.providers.speech import Deepgram
from tests.providers.stand_in import Failure
from tests.server.conftest import on_server
from tests.server.signing_in import link_of
from tests.server.spending import local_speech_priced
from tests.sound import clip, said, word_errors
from voicehook.database import in_database

MODERN, SHOP = "lj001-0002", "https://shop.example"


async def receipts(person):
    return (await person.ok("GET", f"/users/{person.account.pk}/usage"))["items"]


async def visitor_token(person):
    made = await person.ok("POST", "/auth/me/tokens", {"name": "shop", "kind": "scoped", "scopes": ["dictation"]})
    return made["id"], Person(person.http, person.url, made["key"])


async def test_each_segment_gets_interim_words_and_one_final_text(person):
    async with dictating(person) as dictation:
        assert dictation.frames[0]["maxCallSeconds"] == 1800
        await dictation.say(silence(RATE_HZ // 20))
        await dictation.socket.send_json({"type": "commit"})  # too short to count
        await dictation.say(np.concatenate([said(MODERN), silence(RATE_HZ // 2)]), frame=1001)
        await until(lambda: "modern" in "".join(delta["text"] for delta in dictation.frames_of("delta")))
        first = await dictation.commit()
        assert word_errors(clip(MODERN).text, first["text"]) <= 0.25
        assert {delta["itemId"] for delta in dictation.frames_of("delta")} == {first["itemId"]}
        await dictation.say(silence(RATE_HZ))
        assert (await dictation.commit())["text"] == ""
        await dictation.say(said("word-yes"))
        assert await dictation.end("stop") == "hangup"
    assert "yes" in dictation.frames_of("final")[-1]["text"].lower()
    assert len({final["itemId"] for final in dictation.frames_of("final")}) == len(dictation.frames_of("final")) == 3
    ((origin, ms),) = [(receipt["origin"], receipt["quantity"]) for receipt in await receipts(person)]
    assert (origin, ms) == ("dictation", pytest.approx(4500, abs=1000))


@pytest.mark.parametrize(("how", "reason"), [("cancel", "cancelled"), ("hangup", "bad_frame"), ("stop", "hangup")])
async def test_one_of_many_starts_gets_the_slot_and_every_ending_frees_it(person, phone, how, reason):
    starts = await asyncio.gather(*(person.ask("POST", "/voice/dictations") for _ in range(4)))
    (admitted,) = (start.body for start in starts if start.status == 200)
    assert [start.body["reason"] for start in starts if start.status == 409] == ["dictation_active"] * 3
    async with dictating(person, admitted) as dictation:
        await dictation.say(silence(RATE_HZ))
        assert (await dictation.end(how), dictation.frames_of("final")) == (reason, [])
    await person.ok("POST", "/voice/dictations")


async def test_a_ticket_works_once_and_for_its_own_dictation_and_lapses(person, new_person):
    async def refusal(admission, **options):
        async with dictating(person, admission, **options) as dictation:
            return await dictation.end()

    lapsed = await person.ok("POST", "/voice/dictations")
    past = timezone.now() - timedelta(seconds=1)
    await in_database(Dictation.objects.filter(pk=lapsed["dictationId"]).update, lease_until=past)
    assert await refusal(lapsed) == "ticket_expired"
    admission, other = [await each.ok("POST", "/voice/dictations") for each in (person, await new_person())]
    assert await refusal(admission | {"ticket": other["ticket"]}) == "ticket_wrong"
    assert await refusal(admission, origin=SHOP) == "wrong_origin"
    async with dictating(person, admission, origin=person.url) as dictation:
        assert await refusal(admission) == "ticket_used"
        assert await dictation.end("stop") == "hangup"


async def test_a_visitors_ticket_is_bound_to_its_site_and_dies_with_the_token(person):
    token_id, shop = await visitor_token(person)
    for body in ({}, {"origin": f"{SHOP}/cart"}, {"origin": "null"}):
        refused = await shop.ask("POST", "/voice/dictations", body)
        assert (refused.status, refused.body["detail"][:6]) == (422, "origin")
    admission = await shop.ok("POST", "/voice/dictations", {"origin": "HTTPS://Shop.example:443/"})
    for origin in (person.url, f"{SHOP}:8443"):
        async with dictating(shop, admission, origin=origin) as dictation:
            assert await dictation.end() == "wrong_origin"
    async with dictating(shop, admission, origin=SHOP) as dictation:
        await dictation.say(said("word-no"))
        assert "no" in (await dictation.commit())["text"].lower()
        await person.ask("DELETE", f"/auth/me/tokens/{token_id}")
        assert await dictation.end() == "token_revoked"
    assert [receipt["origin"] for receipt in await receipts(person)] == ["visitor-dictation"]


async def test_it_ends_with_the_server_and_with_the_grant(person, monkeypatch):
    monkeypatch.setattr("calls.transports.dictation.RENEW_EVERY_S", 300)
    async with dictating(person) as dictation:
        await asyncio.to_thread(on_server, interrupt_all())
        assert await dictation.end() == "server_restart"
    async with dictating(person) as dictation:
        person.account.can_use_voice = False
        await in_database(person.account.save)
        assert await dictation.end() == "not_granted"
    assert (await person.ask("POST", "/voice/dictations")).status == 403


async def test_signing_out_ends_a_browsers_dictation_and_ticket_but_not_a_tokens(person, monkeypatch):
    async def from_browser():
        browser = Api(person.http, person.url)
        csrf = re.search(r'data-csrf="(\w+)"', await browser.ok("GET", await link_of(person)))[1]
        return await browser.ask("POST", "/voice/dictations", {}, headers={"X-CSRFToken": csrf})

    monkeypatch.setattr("calls.transports.dictation.RENEW_EVERY_S", 300)
    async with dictating(person, (await from_browser()).body) as dictation:
        await in_database(sign_out_everywhere, person.account)
        assert await dictation.end() == "signed_out"
    unused = (await from_browser()).body
    await in_database(sign_out_everywhere, person.account)
    async with dictating(person, unused) as dictation:
        assert await dictation.end() == "ticket_wrong"
    monkeypatch.setattr("calls.dictation.slots.require_grant", lambda _: sign_out_everywhere(person.account))
    assert (await from_browser()).status == 401
    async with dictating(person) as dictation:
        await in_database(sign_out_everywhere, person.account)
        assert await in_database(Dictation.objects.filter(account=person.account).exists)
        assert await dictation.end("stop") == "hangup"


async def test_it_ends_with_its_account(person):
    async with dictating(person) as dictation:
        await dictation.say(silence(RATE_HZ))
        await dictation.commit()
        await in_database(person.account.delete)
        assert await dictation.end() == "token_revoked"


async def test_at_the_longest_length_the_words_so_far_still_come(person, monkeypatch):
    monkeypatch.setattr(InstanceSettings, "current", lambda: InstanceSettings(max_call_seconds=60))
    async with dictating(person) as dictation:
        await dictation.say(np.concatenate([said("word-yes"), silence(60 * RATE_HZ)]))
        assert await dictation.end() == "max_duration"
    assert "yes" in dictation.frames_of("final")[0]["text"].lower()


async def test_it_spends_no_more_than_the_limit(person):
    priced = local_speech_priced(recognition=60_000)
    await in_database(Budget.objects.update_or_create, {"limit_microusd": 2500}, account=person.account)
    await in_database(priced.__enter__)
    try:
        async with dictating(person) as dictation:
            await dictation.say(np.concatenate([said("word-yes"), silence(3 * RATE_HZ)]))
            assert await dictation.end() == "monthly_limit"
        assert "yes" in dictation.frames_of("final")[0]["text"].lower()
        assert (await person.ok("GET", f"/users/{person.account.pk}/spend"))["spentMicrousd"] == 2000
        assert (await person.ask("POST", "/voice/dictations")).status == 402
    finally:
        await in_database(priced.__exit__, None, None, None)


async def test_a_chosen_provider_hears_it_and_local_speech_takes_over(person):
    async with Deepgram() as service:
        await service.serve(person.account, "recognition", free=True)
        service.words = "Start again, over."
        async with dictating(person) as dictation:
            await dictation.say(said("word-yes"))
            assert (await dictation.commit())["text"] == service.words
            service.failure = Failure(503)
            await dictation.say(said("word-yes"))
            assert "yes" in (await dictation.commit())["text"].lower()
    assert [notice["reason"] for notice in dictation.frames_of("notice")] == ["provider_lost"]


async def test_the_pause_is_a_voice_setting(person):
    assert (
        await person.ask("PATCH", "/auth/me/voice", {"expectedRevision": 0, "dictationPauseSeconds": 4})
    ).status == 422
    await person.prefer(dictationPauseSeconds=None)
    assert (await person.ok("POST", "/voice/dictations"))["pauseSeconds"] is None
