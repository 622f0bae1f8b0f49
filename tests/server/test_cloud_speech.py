import asyncio
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from billing.ledger import settle
from billing.models import Budget, Receipt, Reservation
from calls.providers.trial import doubts_about
from calls.room.phrases import phrases_for
from calls.runtime.account_speech import recogniser_for, speech_for
from calls.runtime.engines import local_engine
from calls.speech.audio import MODEL_RATE_HZ, silence
from tests.clients import RATE_HZ, until
from tests.providers.speech import SECONDS_A_CHARACTER, TONE_HZ, Azure, Compatible, Deepgram, ElevenLabs, OpenAI
from tests.providers.stand_in import Failure
from tests.server.spending import assert_books_balance
from tests.sound import at_peak, clips
from voicehook.database import in_database
from voicehook.providers import Job
from voicehook.refusal import Refusal

BOTH = (Job.RECOGNITION, Job.SYNTHESIS)
PHRASE = np.full(MODEL_RATE_HZ * 3 // 2, 0.1, np.float32)
TEXT = "The tests have passed. Shall I go on?"


async def charges(account):
    """By unit. Nothing may still be reserved."""

    def read():
        settle(account.pk)
        assert not Reservation.objects.filter(account=account).exists()
        assert_books_balance(account)
        receipts = list(Receipt.objects.filter(account=account, cost_microusd__gt=0))
        return {each.unit: sum(r.cost_microusd for r in receipts if r.unit == each.unit) for each in receipts}

    return await in_database(read)


async def hear(account, sound=PHRASE):
    async with recogniser_for(account, "test") as recognise:
        return (await recognise(sound)).text


async def say(account, text=TEXT, language=""):
    async with speech_for(account, "test", text, language) as pieces:
        return np.concatenate([piece async for piece in pieces])


def pitch_of(sound):
    return np.abs(np.fft.rfft(sound)).argmax() * RATE_HZ / len(sound)


@pytest.mark.parametrize(
    ("kind", "cost"),
    [
        (OpenAI, {"ms": 2000, "input_tokens": 100, "output_tokens": 72}),
        (Azure, {"ms": 2000, "input_tokens": 100, "output_tokens": 72}),
        (Compatible, {"ms": 1500, "characters": 36}),
        (ElevenLabs, {"ms": 1500, "characters": 36}),
        (Deepgram, {"ms": 1500, "characters": 36}),
    ],
)
async def test_each_kind_hears_speaks_and_is_charged(person, kind, cost):
    await person.prefer(vocabulary=["nginx", "a<b>"])
    async with kind() as service:
        await doubts_about(await service.sell_to(person.account, *BOTH))
        assert (await hear(person.account), await hear(person.account, silence(16_000))) == (service.words, "")
        sound = await say(person.account)
    ((_, fields),) = service.heard
    assert ("nginx" in fields.values(), "a<b>" in fields.values()) == (kind is not ElevenLabs, False)
    assert [text for _, text in service.said] == ["The tests have passed.", "Shall I go on?"]
    assert len(sound) / RATE_HZ == pytest.approx(36 * SECONDS_A_CHARACTER + 0.15, abs=0.01)
    assert pitch_of(sound) == pytest.approx(TONE_HZ, abs=10)
    assert await charges(person.account) == cost


async def test_without_a_choice_speech_is_local_and_metered(person):
    async with Deepgram() as service:
        await service.add()
        assert "yes" in (await hear(person.account, at_peak(clips()["word-yes"].at(MODEL_RATE_HZ)))).lower()
        assert len(await say(person.account, "Yes.")) > RATE_HZ / 5
    receipts = (await person.ok("GET", f"/users/{person.account.pk}/usage"))["items"]
    assert (service.requests, {receipt["item"] for receipt in receipts}) == ([], set(BOTH))


@pytest.mark.parametrize(
    ("kind", "work", "fault", "reason", "is_charged"),
    [
        (ElevenLabs, hear, Failure(401), "provider_refused", False),
        (Deepgram, say, Failure(429), "provider_rate_limited", False),
        (Deepgram, hear, Failure(307, {"Location": "/v1/projects"}), "provider_failed", False),
        (OpenAI, say, Failure(503), "provider_failed", False),
        (Compatible, hear, "page", "provider_failed", True),
        (Deepgram, hear, "empty", "provider_failed", True),
        (Compatible, say, "page", "provider_failed", True),
        (ElevenLabs, say, "empty", "provider_failed", True),
        (ElevenLabs, say, "endless", "provider_failed", True),
        (Compatible, say, "cut", "provider_unreachable", True),
        (OpenAI, say, "cut", "provider_unreachable", True),
        (OpenAI, say, "unfinished", "provider_failed", True),
    ],
)
async def test_a_failure_is_named_asked_once_and_charged_only_if_work_was_done(
    person, kind, work, fault, reason, is_charged
):
    async with kind() as service:
        await service.sell_to(person.account, *BOTH)
        setattr(service, "failure" if isinstance(fault, Failure) else "oddity", fault)
        with pytest.raises(Refusal) as refused:
            await work(person.account)
    assert (refused.value.status, refused.value.reason, len(service.requests)) == (502, reason, 1)
    assert bool(await charges(person.account)) == is_charged


async def test_a_voice_of_one_language_does_not_speak_another(person):
    async with Deepgram() as service:
        await service.sell_to(person.account, Job.SYNTHESIS)
        await say(person.account, "Fertig.", "de")
        with pytest.raises(Refusal, match="no voice for this language"):
            await say(person.account, "Fini.", "fr")
    assert service.said == [("aura-2-julius-de", "Fertig.")]


@pytest.mark.parametrize(("outcome", "cost"), [("answers", {"ms": 1500}), ("fails", {}), ("cancelled", {"ms": 1500})])
async def test_of_twenty_requests_at_once_only_the_one_that_fits_is_sent(person, outcome, cost):
    async with Deepgram() as service:
        await service.sell_to(person.account, Job.RECOGNITION, limit=2000)
        service.open.clear()
        rivals = [asyncio.create_task(hear(person.account)) for _ in range(20)]
        await until(lambda: sum(rival.done() for rival in rivals) == 19 and service.requests, 60)
        (admitted,) = [rival for rival in rivals if not rival.done()]
        assert {rival.exception().reason for rival in rivals if rival.done()} == {"monthly_limit"}
        service.failure = Failure(500) if outcome == "fails" else None
        (admitted.cancel if outcome == "cancelled" else service.open.set)()
        await asyncio.gather(admitted, return_exceptions=True)
    assert (len(service.requests), await charges(person.account)) == (1, cost)


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr("calls.runtime.cloud.SLOW_S", 60)  # the test machine may be the slow one


def spoken(phone):
    return [line["text"] for line in phone.topic("transcript") if line["role"] != "user" and line["final"]]


async def test_a_call_uses_the_provider_until_it_fails_and_then_loses_no_words(person, patient):
    yes = at_peak(clips()["word-yes"].at(RATE_HZ))
    async with ElevenLabs() as service:
        await service.sell_to(person.account, *BOTH)
        await person.prefer(providerVoice="Ben")
        async with person.calling() as phone:
            agent = await phone.invite()
            await phone.speak(yes)
            assert (await agent.next())["text"] == service.words
            await agent.status_of(await agent.say("Heard."), "spoken")
            assert service.said[-1] == ("id2", "Heard.")

            service.open.clear()
            asked = len(service.requests)
            await phone.speak(yes)
            await until(lambda: len(service.requests) > asked and not local_engine().pool._jobs.unfinished_tasks)
            service.failure = Failure(500)
            service.open.set()
            assert "yes" in (await agent.next())["text"].lower()
            service.failure = None
            await until(lambda: any("local speech takes over" in text for text in spoken(phone)))

            service.oddity, service.odd_from, before = "cut", len(service.said) + 1, len(phone.received)
            await agent.status_of(await agent.say("This part is bought. Not so."), "spoken")
            assert len(np.concatenate(phone.received[before:])) > 0.7 * RATE_HZ
            await phone.hang_up()
    assert sum("takes over" in text for text in spoken(phone)) == 1
    assert [notice["kind"] for notice in phone.topic("operator.notice")] == ["provider_lost"] * 2
    assert (await charges(person.account))["ms"] == sum(ms for ms, _ in service.heard)


async def test_a_provider_that_stalls_is_replaced_in_the_middle_of_a_say(person, monkeypatch):
    monkeypatch.setattr("calls.runtime.cloud.SLOW_S", 0.3)
    async with Deepgram() as service:
        await service.sell_to(person.account, Job.SYNTHESIS)
        service.oddity = "stall"
        async with person.calling() as phone:
            await until(lambda: sum(map(len, phone.received)) > RATE_HZ)
    assert "did not answer in time" in phone.topic("operator.notice")[0]["text"]


async def test_a_call_says_goodbye_rather_than_pass_the_limit(person, patient, monkeypatch):
    monkeypatch.setitem(phrases_for("en", "page")._says, "goodbye_monthly_limit", "Bye.")
    async with Deepgram() as service:
        await service.sell_to(person.account, Job.SYNTHESIS, limit=250)
        async with person.calling() as phone:
            await (await phone.invite()).say("This sentence is bought for a small fee. " * 9)
            (ended,) = await until(lambda: phone.frames_of("ended"), 60)
    sent = sum(len(text) for _, text in service.said)
    assert (ended["reason"], phone.topic("transcript.live")[-2]["text"]) == ("monthly_limit", "Bye.")
    assert 100 < (await charges(person.account))["characters"] == sent <= 250


async def test_an_account_with_a_limit_cannot_call_through_an_unpriced_model(person):
    await in_database(Budget.objects.create, account=person.account, limit_microusd=10**6)
    async with Deepgram() as service:
        await service.serve(person.account, Job.RECOGNITION)
        refused = await person.ask("POST", "/voice/calls", {})
    assert (refused.status, refused.body["reason"], service.requests) == (402, "unpriced_model", [])


async def test_a_call_starts_on_local_speech_while_its_provider_rests(person):
    async with Deepgram() as service:
        await service.serve(person.account, *BOTH, rests_until=timezone.now() + timedelta(hours=1))
        async with person.calling() as phone:
            await until(lambda: phone.audible_at and phone.topic("operator.notice"))
    assert ("over its rate limit" in phone.topic("operator.notice")[0]["text"], service.requests) == (True, [])
