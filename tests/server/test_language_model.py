"""Delta's language model, against the stand-in of tests/providers/chat.py."""

import contextlib

import pytest

from billing.models import Reservation
from calls.room.delta.prompts import for_summary
from calls.runtime.language_model import LanguageModel, Usage, hire_model
from tests.clients import until
from tests.providers.chat import DROP, ERROR, STALL, Azure, Compatible, OpenAI
from tests.providers.stand_in import Failure
from tests.server.test_cloud_speech import charges
from voicehook.database import in_database
from voicehook.providers import Job
from voicehook.refusal import Refusal

PROMPT = for_summary("It works.", "en")


async def write(account):
    pieces = []
    async with contextlib.aclosing(LanguageModel(await in_database(hire_model, account), account.pk, "test")) as model:
        await model.write(PROMPT, pieces.append, Usage())
    return "".join(pieces)


@pytest.mark.parametrize("kind", [OpenAI, Azure, Compatible])
async def test_it_is_charged_by_the_tokens_that_it_reports_and_given_no_tools(kind, person):
    async with kind("It works.\0") as service:
        await service.sell_to(person.account, Job.CHAT)
        assert await write(person.account) == "It works."
    assert await charges(person.account) == {"input_tokens": 300, "output_tokens": 20}
    assert set(service.asked[0]) - {"max_tokens", "max_completion_tokens"} == {
        *("model", "messages", "stream", "stream_options")
    }


@pytest.mark.parametrize("script", [[], [" \n"], ["Half", DROP], ["Half", ERROR], [{"not": "text"}]])
async def test_an_empty_or_broken_reply_is_a_failure_and_is_charged(script, person):
    async with Compatible(*script) as service:
        await service.sell_to(person.account, Job.CHAT)
        with pytest.raises(Refusal, match="makes no sense"):
            await write(person.account)
    assert (await charges(person.account))["input_tokens"] > 100


async def test_a_refused_request_costs_nothing_and_a_rate_limit_is_respected(person):
    async with OpenAI() as service:
        await service.sell_to(person.account, Job.CHAT)
        service.failure = Failure(429, {"Retry-After": "60"})
        for problem in ("rate limit or quota", "rate limit until"):
            with pytest.raises(Refusal, match=problem):
                await write(person.account)
    assert (len(service.requests), await charges(person.account)) == (1, {})


async def test_nothing_is_sent_that_the_account_could_not_pay_for(person):
    async with OpenAI("It works.") as service:
        await service.sell_to(person.account, Job.CHAT, limit=500)
        with pytest.raises(Refusal) as refusal:
            await write(person.account)
    assert (refusal.value.reason, service.requests) == ("monthly_limit", [])


async def test_in_a_call_it_speaks_before_it_has_finished_and_a_new_turn_stops_the_request(person):
    async with Compatible("It is cold. And", STALL) as service:
        await service.sell_to(person.account, Job.CHAT, limit=10**6)
        async with person.calling() as phone:
            agent = await phone.invite("Ada", strict=False, persona="We sell tea.")
            await agent.do("status", doing="Warming the cache")
            await phone.type("Why is it slow?")
            assert (await agent.next())["addressed_to_you"]
            await until(lambda: any(line["text"] == "It is cold." for line in phone.lines("agent")))
            assert ("Warming the cache" in service.prompt, "We sell tea." in service.prompt) == (True, True)
            assert await in_database(Reservation.objects.filter(account=person.account).exists)
            await phone.type("Run the tests.")
            assert "It is cold." in (await agent.next())["agent_said"]
            await until(lambda: service.hung_up)
            (cost,) = await until(lambda: phone.topic("cost"))
            await phone.hang_up()
    charged = await charges(person.account)
    assert (charged["output_tokens"], cost["usd"]) == (5, sum(charged.values()) / 10**6)


async def test_a_broken_model_hands_the_question_on_and_the_person_is_told_why(person):
    async with OpenAI() as service:
        await service.serve(person.account, Job.CHAT, key="wrong")
        async with person.calling() as phone:
            agent = await phone.invite("Ada", strict=False)
            await phone.type("Delta, why is it slow?")
            assert not (await agent.next())["addressed_to_you"]
            assert (await agent.next())["routed_by_delta"]
            (notice,) = await until(lambda: phone.topic("operator.notice"))
            assert (notice["kind"], "refused the key" in notice["text"]) == ("model_failed", True)
