"""The HTTP face of the operations."""

import json
from collections.abc import AsyncIterator
from typing import Annotated

from django.http import HttpRequest, StreamingHttpResponse
from ninja import Body, Header, Query, Router
from ninja.security import HttpBearer

from calls.endings import CallOver
from calls.operators import listening, presence, requests, speaking, topics
from calls.operators.sessions import Session, UnknownSession
from calls.room.packets import Json
from calls.runtime.database import in_database
from calls.runtime.mailbox import ended_event


class SessionRequest(HttpRequest):
    auth: Session


class SessionKey(HttpBearer):
    async def authenticate(self, request: HttpRequest, token: str) -> Session:
        return Session.of(token)


router = Router(tags=["Bridge"], auth=SessionKey())
Cursor = Annotated[int | None, Query(None, ge=0)]


async def ending(session: Session, over: CallOver) -> Json:
    """The room may be gone, and then only the record knows whether this session ever was in it."""
    if not await in_database(session.exists):
        raise UnknownSession
    return {"ok": True, "pending": 0, **ended_event(over.reason)}


@router.get("/token", auth=None)
async def transport(request: HttpRequest, wish: Query[requests.Invite]) -> Json:
    """Checks the invite. An answer without `url` tells the public client to use the bridge."""
    await presence.call_of(wish.room, wish.op_invite)
    return {"transport": "bridge"}


@router.post("/bridge/join", auth=None)
async def join(request: HttpRequest, wish: requests.Join) -> Json:
    return await presence.join(wish)


@router.get("/bridge/next")
async def next_event(
    request: SessionRequest,
    timeout_s: Annotated[float, Query(50, alias="timeout", allow_inf_nan=False)],
    after: Cursor,
) -> Json:
    """Waits for one event. `after` is the last `seq` that you received; later events are then given again."""
    try:
        return await listening.next_event(request.auth, timeout_s, after)
    except CallOver as over:
        return await ending(request.auth, over)


@router.post("/bridge/say")
async def say(request: SessionRequest, wish: requests.Say) -> Json:
    return await speaking.say(request.auth.call_id, request.auth.digest, wish)


@router.post("/bridge/send")
async def send(request: SessionRequest, packet: requests.Send) -> Json:
    return await topics.send(request.auth, packet)


@router.post("/bridge/leave")
async def leave(request: SessionRequest, wish: Annotated[requests.Leave | None, Body(None)] = None) -> Json:
    try:
        return await presence.leave(request.auth.call_id, request.auth.digest, wish.say if wish else None)
    except CallOver as over:
        return await ending(request.auth, over)


@router.get("/bridge/events")
async def events(
    request: SessionRequest, last_seen: Annotated[int | None, Header(None, alias="Last-Event-ID", ge=0)]
) -> StreamingHttpResponse:
    """Server-sent events."""
    opening = await listening.open_stream(request.auth.call_id, request.auth.digest, last_seen)

    async def frames() -> AsyncIterator[str]:
        yield "".join(_frame(None, event) for event in opening)
        async for batch in listening.stream(request.auth):
            yield "".join(_frame(number, event) for number, event in batch) or ": ping\n\n"

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(frames(), content_type="text/event-stream", headers=headers)


def _frame(number: int | None, event: Json) -> str:
    cursor = f"id: {number}\n" if number else ""
    return f"{cursor}event: {event['type']}\ndata: {json.dumps(event)}\n\n"
