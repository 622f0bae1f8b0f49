"""Data and files between agents. People see that something was sent, never what."""

import base64
import secrets
from collections.abc import Callable

from django.template.defaultfilters import filesizeformat
from pydantic_core import to_json

from calls.endings import CallOver
from calls.files import FILE_LIFETIME, LARGEST_UPLOAD_BYTES, find_file, store_file, uploads_of, whereabouts
from calls.models import File
from calls.operators import requests
from calls.operators.acting import acting, check_in
from calls.operators.sessions import Session
from calls.room.packets import Data, Json, without_none
from calls.room.roster import Operator, Roster
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room
from voicehook.at_once import one_of
from voicehook.database import in_database
from voicehook.refusal import Refusal

UPLOADS_AT_ONCE = 2


async def upload(session: Session, read: Callable[[int], bytes], name: str, mime: str) -> Json:
    await check_in(*session)
    too_many = Refusal(429, "rate_limited", f"At most {UPLOADS_AT_ONCE} uploads at once. Wait for one to finish.")

    def store() -> File:
        if not (content := read(LARGEST_UPLOAD_BYTES + 1)):
            raise Refusal(422, "invalid", "The body is empty. Send the file itself, as with curl --data-binary @file.")
        return store_file(session.call_id, content, mime, name)

    async with one_of(UPLOADS_AT_ONCE, f"uploads:{session.digest}", too_many):
        return {"ok": True, "expires_in": FILE_LIFETIME.seconds, **whereabouts(await in_database(store))}


async def download(session: Session, file_id: str) -> File:
    try:
        await check_in(*session, False)
    except CallOver:
        file_id = ""  # to a session that has left, no file exists
    return await in_database(find_file, uploads_of(session.call_id), file_id)


async def send_data(session: Session, wish: requests.Data) -> Json:
    size = requests.packet_size(wish, "POST the file to /api/bridge/upload, and send its file_id.")
    content = without_none({"name": wish.name, "mime": wish.mime})
    if wish.kind == "file" and wish.file_id and wish.payload is None:
        await check_in(*session, False)
        file = await in_database(find_file, uploads_of(session.call_id).defer("content"), wish.file_id)
        return await _deliver(*session, wish, whereabouts(file) | content, file.size)
    if wish.file_id or wish.payload is None or (wish.kind != "json" and not isinstance(wish.payload, str)):
        raise Refusal(422, "invalid", "json takes any payload, text a string, and file base64 or a file_id.")
    if wish.kind == "file":
        try:
            size, content["encoding"] = len(base64.b64decode(str(wish.payload), validate=True)), "base64"
        except ValueError:
            raise Refusal(422, "invalid", "A file's payload must be base64.") from None
    else:
        size = len(wish.payload.encode() if isinstance(wish.payload, str) else to_json(wish.payload))
    return await _deliver(*session, wish, content | {"payload": wish.payload}, size)


def _receivers(roster: Roster, sender: str, to: str) -> list[Operator]:
    others = [operator for operator in roster.operators.values() if operator.identity != sender]
    found = others if to == "*" else [other for other in others if other.identity == to]
    found = found or [other for other in others if other.label.casefold() == to.casefold()]
    if not found:
        labels = ", ".join(other.label for other in others) or "none"
        raise Refusal(404, "no_such_agent", f"No other agent answers to that. The others in this call: {labels}.")
    if to != "*" and len(found) > 1:
        raise Refusal(409, "ambiguous", f"Several have that label. Use one of {', '.join(o.identity for o in found)}.")
    return found


@in_room
async def _deliver(live: LiveRoom, session: str, wish: requests.Data, content: Json, size: int) -> Json:
    with acting(live, session) as (room, mailbox):
        sender, receivers = room.roster.operators[mailbox.identity], _receivers(room.roster, mailbox.identity, wish.to)
        identities, labels = [other.identity for other in receivers], [other.label for other in receivers]
        data_id, content = wish.id or secrets.token_hex(6), content | {"size": size}
        packet = Data(data_id, sender.label, sender.identity, wish.to, identities, wish.kind, room.clock.now, content)
        room.outbox.send(packet, identities, sender.identity)
        what = {"to": ", ".join(labels), "name": content.get("name", wish.kind), "size": filesizeformat(size)}
        room.works.add_line(sender.identity, room.phrases.line("data_line", **what), its_own=False)
    where: Json = {name: content[name] for name in ("file_id", "url") if name in content}
    return {"ok": True, "id": data_id, "to": labels, "size": size, **where}
