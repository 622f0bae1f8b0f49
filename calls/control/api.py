from django.http import HttpResponse
from ninja import Router

from accounts.auth import AccountRequest, person_or_scope
from accounts.models import Token
from calls.control.plane import perform
from voicehook.bridgectl import protocol
from voicehook.refusal import Refusal

REQUEST = {
    "type": "object",
    "required": ["action"],
    "properties": {"action": {"enum": protocol.ACTIONS}, "payload": {"type": "object"}, "reader": {"enum": ["voice"]}},
}

router = Router(tags=["Control"], auth=person_or_scope(Token.Scope.CONTROL))


@router.post("", openapi_extra={"requestBody": {"content": {"application/json": {"schema": REQUEST}}}})
async def control(request: AccountRequest) -> HttpResponse:
    """One line of the control protocol, and its reply. A refused request is a 200 too, with `ok: false`."""
    try:
        reply = await perform(request.auth, protocol.read_request(request.body), request.token)
    except Refusal as unusable:
        reply = protocol.failure(None, unusable)
    return HttpResponse(protocol.encode(reply), content_type="application/json")
