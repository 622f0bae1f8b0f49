from typing import Annotated
from uuid import UUID

from ninja import Query, Router

from accounts.auth import AccountRequest, person_or_agent
from accounts.revocation import unless_revoked
from calls.telephone import results, third_party
from calls.telephone.results import LONGEST_WAIT_S, Result
from voicehook.addresses import site_url

router = Router(tags=["Telephone"], auth=person_or_agent[0], by_alias=True)


@router.post("/phone-calls", response=Result)
def call_third_party(request: AccountRequest, wish: third_party.Wish) -> Result:
    """Dials at once for a personal token. For an agent token, the person is asked first."""
    return results.result_of(third_party.ask(request.auth, request.token, wish), site_url(request))


@router.get("/phone-calls/{phone_call_id}", response=Result)
async def phone_call_result(
    request: AccountRequest,
    phone_call_id: UUID,
    timeout_s: Annotated[float, Query(0, alias="timeout", ge=0, le=LONGEST_WAIT_S)] = 0,
) -> Result:
    """Waits up to `timeout` seconds for the end, or for the invite to appear."""
    waiting = results.wait_for(request.auth, request.token, phone_call_id, site_url(request), timeout_s)
    return await unless_revoked(request, waiting)


@router.delete("/phone-calls/{phone_call_id}", response=Result)
async def hang_up(request: AccountRequest, phone_call_id: UUID) -> Result:
    """Hangs up, or takes back a call that has not been dialled."""
    await results.hang_up(request.auth, request.token, phone_call_id)
    return await results.wait_for(request.auth, request.token, phone_call_id, site_url(request), 0)
