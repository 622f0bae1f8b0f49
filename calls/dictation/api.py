from typing import Annotated
from uuid import UUID

from ninja import Body, Router
from pydantic import AfterValidator, Field, HttpUrl

from accounts.auth import AccountRequest, person_or_scope
from accounts.models import Token, VoiceSettings
from accounts.voice_settings import Language
from calls.dictation.slots import reserve
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema

router = Router(tags=["Dictation"], auth=person_or_scope(Token.Scope.DICTATION), by_alias=True)


def as_browsers_send_it(site: HttpUrl) -> str:
    if site.path != "/" or site.query or site.fragment or site.username or site.password:
        raise ValueError("give only the scheme, the host and the port, as in https://shop.example")
    return str(site).removesuffix("/")


class NewDictation(CamelSchema):
    language: Language | None = None
    origin: Annotated[HttpUrl, Field(max_length=300), AfterValidator(as_browsers_send_it)] | None = Field(
        None, description="Of the page on another site that will open the socket. A scoped token must give it."
    )


class DictationTicket(CamelSchema):
    dictation_id: UUID
    ticket: str
    pause_seconds: int | None = Field(description="The silence after which the account wants a client to stop.")


@router.post("/dictations", response=DictationTicket)
def create_dictation(request: AccountRequest, options: Annotated[NewDictation | None, Body(None)] = None) -> object:
    """Takes the account's one dictation slot. Open `/ws/voice/<dictationId>?ticket=…` within 30 s."""
    options = options or NewDictation()
    if request.token and request.token.kind == Token.Kind.SCOPED and not options.origin:
        raise Refusal(422, "invalid", "origin: a scoped token must name the site that its visitor is on")
    slot, ticket = reserve(request.auth, request.token, options.language or "", str(options.origin or ""))
    pause_seconds = VoiceSettings.of(request.auth).dictation_pause_seconds
    return {"dictation_id": slot.pk, "ticket": ticket, "pause_seconds": pause_seconds}
