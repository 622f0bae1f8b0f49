import asyncio
from datetime import timedelta

import pytest
from django.conf import settings
from django.db.models import F
from django.utils import timezone

from accounts.models import Account
from billing.limits import standing_of
from billing.models import Price
from calls.models import Carrier, PhoneCall, Telephone
from calls.telephone import dialling_in, reviewing
from tests.providers.twilio import PUBLIC_URL, Twilio
from voicehook.database import in_database

MINUTE, PIN = 20_000, "407193"
SHOP = "+12025550143"
own_numbers = (f"+1{area}55501{line:02}" for area in (212, 312, 415) for line in range(100))


@pytest.fixture
async def twilio(url, http, worker, monkeypatch):
    async with Twilio(http, url) as twilio:
        monkeypatch.setattr(settings, "PUBLIC_URL", PUBLIC_URL)
        monkeypatch.setattr(settings, "TWILIO_URL", twilio.address)
        monkeypatch.setattr("calls.room.third_party.LOOK_EVERY_S", 0.05)
        await twilio.add()
        prices = [Price(provider="twilio", item=item, microusd=MINUTE) for item in ("US", "incoming")]
        await in_database(Price.objects.bulk_create, prices)
        yield twilio
        await in_database(PhoneCall.objects.update, state="ended", due_at=None)
        for rows in (Telephone.objects.all(), Carrier.objects.all(), Price.objects.filter(provider="twilio")):
            await in_database(rows.delete)


@pytest.fixture
async def number(person, twilio):
    """The person's own, verified and with a PIN."""
    telephone = await in_database(Telephone.objects.create, account=person.account, number=next(own_numbers))
    await in_database(dialling_in.set_pin, person.account.pk, PIN)
    return telephone.number


@pytest.fixture
async def caller(person, twilio):
    """A person who may have others called."""
    await in_database(Account.objects.filter(pk=person.account.pk).update, can_call_others=True)
    return person


async def eventually(query):
    """For what a worker or a room does in its own time."""
    async with asyncio.timeout(60):
        while not (found := await in_database(query)):  # noqa: ASYNC110
            await asyncio.sleep(0.03)
    return found


async def newest(person, **having):
    return await eventually(person.account.phone_calls.filter(**having).first)


async def money(person):
    """What is spent, and what is held."""
    standing = await in_database(standing_of, person.account.pk)
    return standing.spent, standing.reserved


async def sweep_after(person, seconds):
    def sweep():
        moments = ("created_at", "dialled_at", "answered_at", "released_at")
        phone_calls = person.account.phone_calls.exclude(due_at=None)
        phone_calls.update(due_at=timezone.now(), **{name: F(name) - timedelta(seconds=seconds) for name in moments})
        for phone in phone_calls:
            reviewing.review(phone.pk)

    await in_database(sweep)
