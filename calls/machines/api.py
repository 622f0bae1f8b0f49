"""What `bridgectl setup` calls."""

from typing import Annotated

from django.http import HttpRequest
from django.urls import reverse
from ninja import Router
from pydantic import BaseModel, Field

from accounts.auth import AccountRequest, TokenAuth
from accounts.tokens import TokenName
from calls.machines import pairings
from calls.room.packets import Json
from voicehook.addresses import client_address, site_url
from voicehook.refusal import Refusal

ASK_EVERY_S = 0.5

router = Router(tags=["Machines"])


class Claim(BaseModel):
    secret: Annotated[str, Field(max_length=100)]


@router.post("")
def ask_to_pair(request: HttpRequest, machine: TokenName) -> Json:
    """Show the person `url` and `code`, and keep `secret` to claim the tokens with."""
    pairing, secret = pairings.ask(machine.name, client_address(request))
    url = f"{site_url(request)}{reverse('machines')}?code={pairing.code}"
    return {"code": pairing.code, "url": url, "secret": secret, "interval_s": ASK_EVERY_S}


@router.post("/claim")
def claim_tokens(request: HttpRequest, claim: Claim) -> dict[str, str]:
    """`state` is `pending`, or `approved` with the tokens, which are given once."""
    return pairings.claim(claim.secret)


@router.delete("/own", auth=TokenAuth(agents_too=True))
def unpair_own_machine(request: AccountRequest) -> Json:
    """Revokes the agent token that it is called with, and that machine's control token."""
    if not (pairing := pairings.paired_with(request.auth.pk).filter(agent_token=request.token).first()):
        raise Refusal(404, "no_pairing", "This is not the agent token of a paired machine.")
    pairings.unpair(pairing)
    return {"ok": True}
