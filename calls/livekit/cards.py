"""An image is too large for a packet, so an agent stores it first and then sends a card with its address.

The public client insists on an address of the form /api/card/<room>/<16 hex digits>?…, so the file's id is cut in two.
"""

import re

from calls.files import find_file, images_of_open_calls
from calls.models import File
from calls.operators import requests, showing
from calls.operators.acting import acting
from calls.operators.sessions import Session
from calls.room.packets import Json
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room
from voicehook.database import in_database


@in_room
async def _allow_image(live: LiveRoom, session: str) -> str:
    with acting(live, session, sends=False) as (room, mailbox):
        mailbox.images.spend(room.clock.now)
    return live.call.slug


async def store_image(session: Session, image: str) -> Json:
    slug = await _allow_image(*session)
    file = await in_database(showing.store_image, session, requests.Show(image=image))
    first, rest = file.pk.hex[:16], file.pk.hex[16:]
    return {"ok": True, "id": first, "url": f"/api/card/{slug}/{first}?key={rest}", "mime": file.mime}


async def image_at(session: Session, url: str) -> File:
    halves = re.fullmatch(r"/api/card/[\w-]+/(\w+)\?key=(\w+)", url)
    images = images_of_open_calls().filter(call=session.call_id).defer("content")
    return await in_database(find_file, images, "".join(halves.groups()) if halves else "")
