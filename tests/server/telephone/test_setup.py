import pytest

from billing.models import Price
from calls.models import Carrier
from tests.clients import Api
from tests.providers.twilio import ACCOUNT_SID, OWN_NUMBER
from tests.server.signing_in import link_of, submit
from voicehook.database import in_database
from voicehook.doctor import check_telephone
from voicehook.refusal import Refusal


async def test_an_admin_sets_it_up_and_the_doctor_follows(new_person, twilio, http):
    await in_database(Carrier.objects.all().delete)
    assert "not set up" in await in_database(check_telephone)
    admin = Api(http, twilio.server_url)
    await submit(admin, await link_of(await new_person(admin=True)))
    typed = {"account_sid": f" {ACCOUNT_SID}", "number": "+1 (202) 555-0100", "longest_minutes": 15}
    refused = await submit(admin, "/admin/calls/carrier/add/", **typed, auth_token="wrong", countries="us, Germany")
    assert "two-letter code: GERMANY" in refused.body
    await submit(admin, "/admin/calls/carrier/add/", **typed, auth_token="wrong", countries="us; uk")
    carrier = await in_database(Carrier.objects.get)
    assert (carrier.number, carrier.countries) == (OWN_NUMBER, "GB US")
    with pytest.raises(Refusal, match="refused the account SID or the auth token"):
        await in_database(check_telephone)

    page = f"/admin/calls/carrier/{carrier.pk}/change/"
    await submit(
        admin, page, **typed, auth_token=twilio.key, countries="GB US", price_US="0.018", price_incoming="0.01"
    )
    assert twilio.key not in await admin.ok("GET", page)
    assert (await in_database(Price.objects.get, provider="twilio", item="US")).microusd == 18_000
    with pytest.raises(Refusal, match="does not lead here"):
        await in_database(check_telephone)
    await submit(admin, "/admin/calls/carrier/", action="point_here", _selected_action=carrier.pk)
    assert await in_database(check_telephone) == "Twilio, to GB, US; no price for GB"
