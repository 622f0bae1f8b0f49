from typing import Annotated

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from calls.files import file_response, find_file, images_of_open_calls
from calls.livekit import cards, service
from calls.models import Call, LiveKitRoom
from calls.operators import presence, requests
from calls.operators.bridge import SessionKey, SessionRequest
from calls.operators.requests import Name, Project
from calls.room.packets import Json
from voicehook.background import spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal
from voicehook.schema import Text

router = Router(tags=["LiveKit"])


class TokenWish(BaseModel):
    room: Name = Field("", description="An agent sends this and `op_invite`, the two parts of the invite.")
    op_invite: Name = ""
    identity: Name | None = None
    label: Annotated[Text, Field(max_length=22)] | None = None
    name: Annotated[Text, Field(max_length=22)] | None = Field(None, description="The same as `label`.")
    model: Name | None = None
    username: Project | None = None
    voice: Name | None = None
    call_id: Name = Field("", description="A person sends this and `ticket`, as to the audio socket.")
    ticket: Name = ""


class Image(BaseModel):
    image: str = Field(min_length=1, description="SVG as text (300 KB), or PNG, JPEG or WebP as base64 (1 MB).")


async def require_livekit() -> None:
    if not settings.LIVEKIT_URL:
        raise Refusal(404, "no_livekit", "This server has no LiveKit. An admin can set LIVEKIT_URL and its keys.")
    await service.load()


@router.get("/token")
async def token(request: HttpRequest, response: HttpResponse, wish: Query[TokenWish]) -> Json:
    """A LiveKit token, good for 60 s. Without LiveKit, an answer with no `url` sends an agent to the bridge."""
    response["Cache-Control"] = "no-store"
    call = None if wish.ticket else await presence.call_of(request, wish.room, wish.op_invite)
    if call and not settings.LIVEKIT_URL:
        return {"transport": "bridge"}
    await require_livekit()
    from calls.livekit import admission

    if not call:
        return await admission.admit_person(wish.call_id, wish.ticket)
    join = {**wish.model_dump(), "invite": wish.op_invite, "idle_timeout": 0, "quiet": True}
    return await admission.admit_agent(request, call, requests.Join.model_validate(join))


@router.post("/card/image", auth=SessionKey())
async def store_card_image(request: SessionRequest, wish: Image) -> Json:
    """Send the answer's `url` in a packet on `operator.card`."""
    return await cards.store_image(request.auth, wish.image)


@router.get("/card/{slug}/{file_id}")
async def stored_card_image(request: HttpRequest, slug: Name, file_id: str, key: str = "") -> HttpResponse:
    images = images_of_open_calls().filter(call__slug=slug)
    return file_response(await in_database(find_file, images, file_id + key))


@router.post("/livekit/webhook")
async def webhook(request: HttpRequest) -> Json:
    """Any server may get it, twice or late, so it only prompts a look at the record."""
    await require_livekit()
    from calls.livekit import server

    event = server.verified_event(request.body, request.headers.get("Authorization", ""))
    if event.event == "participant_joined":
        name = event.room.name
        room = await in_database(LiveKitRoom.objects.select_related("call").filter(pk=name).first)
        if room and room.call.state == Call.State.LIVE:
            spawn(service.attend_if_possible(room))
        elif not room:
            await service.delete_strays([name])
    return {"ok": True}
