from datetime import timedelta

from django.utils import timezone

from billing.actions import record_cost
from billing.models import Report
from calls.invites import new_slug
from voicehook.database import in_database


def past_call(account, cost=0, seconds=0):
    now = timezone.now()
    times = {"started_at": now - timedelta(seconds=seconds), "ended_at": now, "lease_until": now}
    call = account.calls.create(slug=new_slug(), language="en", state="ended", reason="hangup", **times)
    record_cost(Report(account=account, key=call.slug, origin=call.origin, provider="a", item="b", cost_microusd=cost))
    return call


async def test_pages_hold_each_of_ones_own_calls_once_whatever_changes_meanwhile(person, new_person):
    calls = [await in_database(past_call, person.account, n * 10, n) for n in range(5)]
    await in_database(past_call, (await new_person()).account)
    first = await person.ok("GET", "/voice/calls?limit=2")
    await in_database(calls[3].delete)
    await in_database(past_call, person.account)
    rest = await person.ok("GET", f"/voice/calls?limit=3&before={first['next']}")
    listed = [(call["seconds"], call["costMicrousd"]) for call in first["items"] + rest["items"]]
    assert (listed, rest["next"]) == ([(4, 40), (3, 30), (2, 20), (1, 10), (0, 0)], None)
