"""The HTTP face of the operations."""

import json
from collections.abc import AsyncIterator
from typing import Annotated
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from ninja import Body, Header, Query, Router
from ninja.security import HttpBearer

from calls.files import file_response, find_file, images_of_open_calls
from calls.operators import asking, listening, naming, presence, requests, sharing, showing, speaking, topics, working
from calls.operators.sessions import Session
from calls.room.packets import Json
from voicehook.database import in_database
from voicehook.refusal import Refusal
from voicehook.schema import printable


class SessionRequest(HttpRequest):
    auth: Session


class SessionKey(HttpBearer):
    async def authenticate(self, request: HttpRequest, token: str) -> Session:
        return Session.of(token)


router = Router(tags=["Bridge"], auth=SessionKey())


@router.post("/bridge/join", auth=None)
async def join(request: HttpRequest, wish: requests.Join) -> Json:
    return await presence.join(request, wish)


@router.get("/bridge/next")
async def next_event(
    request: SessionRequest,
    timeout_s: Annotated[float, Query(50, alias="timeout", allow_inf_nan=False)],
    after: Annotated[int | None, Query(None, ge=0)],
) -> Json:
    """Waits for one event. `after` is the last `seq` that you received; later events are then given again."""
    return await listening.next_event(request.auth, timeout_s, after)


@router.get("/bridge/events")
async def events(
    request: SessionRequest, last_seen: Annotated[int | None, Header(None, alias="Last-Event-ID", ge=0)]
) -> StreamingHttpResponse:
    """Server-sent events."""
    opening = await listening.open_stream(*request.auth, last_seen)

    async def frames() -> AsyncIterator[str]:
        yield "".join(_frame(None, event) for event in opening)
        async for batch in listening.stream(request.auth):
            yield "".join(_frame(number, event) for number, event in batch) or ": ping\n\n"

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(frames(), content_type="text/event-stream", headers=headers)


def _frame(number: int | None, event: Json) -> str:
    cursor = f"id: {number}\n" if number else ""
    return f"{cursor}event: {event['type']}\ndata: {json.dumps(event)}\n\n"


@router.get("/bridge/info")
async def info(request: SessionRequest) -> Json:
    return await presence.info(*request.auth)


router.get("/bridge/status", operation_id="info_by_older_name", url_name="info_by_older_name")(info)


@router.post("/bridge/say")
async def say(request: SessionRequest, wish: requests.Say) -> Json:
    return await speaking.say(*request.auth, wish)


@router.post("/bridge/send")
async def send(request: SessionRequest, packet: requests.Send) -> Json:
    return await topics.send(request.auth, packet)


@router.post("/bridge/status")
async def status(request: SessionRequest, wish: requests.Status) -> Json:
    return await working.status(*request.auth, wish)


@router.post("/bridge/activity")
async def activity(request: SessionRequest, wish: requests.Note) -> Json:
    return await working.note(*request.auth, wish)


@router.post("/bridge/decide")
async def decide(request: SessionRequest, wish: requests.Decide) -> Json:
    return await asking.decide(*request.auth, wish)


@router.get("/bridge/decisions")
async def decisions(request: SessionRequest) -> Json:
    return await asking.decisions(request.auth)


@router.post("/bridge/show")
async def show(request: SessionRequest, wish: requests.Show) -> Json:
    return await showing.show(request.auth, wish)


@router.post("/bridge/ui")
async def ui(request: SessionRequest, wish: requests.Ui) -> Json:
    return await showing.arrange(*request.auth, wish)


@router.post("/bridge/visual")
async def visual(request: SessionRequest, wish: requests.Visual) -> Json:
    return await showing.draw(*request.auth, wish)


@router.post("/bridge/vocab")
async def vocab(request: SessionRequest, wish: requests.Vocab) -> Json:
    return await speaking.add_vocabulary(*request.auth, wish)


@router.post("/bridge/voices")
async def voices(request: SessionRequest, wish: requests.VoiceNames) -> Json:
    return await naming.name_voices(*request.auth, wish)


@router.post("/bridge/data")
async def data(request: SessionRequest, wish: requests.Data) -> Json:
    return await sharing.send_data(request.auth, wish)


@router.post("/bridge/upload")
async def upload(request: SessionRequest, name: str = "", mime: str = "") -> Json:
    """The body is the file. Its name and type may also come as `X-Filename` and `Content-Type`."""
    if request.content_type == "multipart/form-data":
        raise Refusal(422, "invalid", "Send the file itself as the body, as with curl --data-binary @file, not a form.")
    name = printable(name or unquote(request.headers.get("X-Filename", "")))
    bare_name = " ".join(name.replace("\\", "/").rpartition("/")[2].split())[-200:]
    return await sharing.upload(request.auth, request.read, bare_name, mime or request.content_type or "")


@router.get("/bridge/file/{file_id}")
async def file(request: SessionRequest, file_id: str) -> HttpResponse:
    return file_response(await sharing.download(request.auth, file_id))


@router.get("/card/{file_id}", auth=None)
async def card_image(request: HttpRequest, file_id: str) -> HttpResponse:
    """The id cannot be guessed, is told only to the people in the call, and dies with it."""
    return file_response(await in_database(find_file, images_of_open_calls(), file_id))


@router.post("/bridge/leave")
async def leave(request: SessionRequest, wish: Annotated[requests.Leave | None, Body(None)] = None) -> Json:
    return await presence.leave(request.auth, wish or requests.Leave())
