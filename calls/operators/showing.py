"""Putting things on the people's screens: cards, windows and shapes."""

import re

from calls.files import find_file, store_file, uploads_of
from calls.models import File
from calls.operators import images, requests
from calls.operators.acting import acting, check_in
from calls.operators.sessions import Session
from calls.operators.speaking import paced_visual
from calls.room.packets import Json, without_none
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import in_room
from voicehook.database import in_database
from voicehook.refusal import Refusal

LINK = re.compile(r"https?://[^\s/?#\\]+\S*", re.IGNORECASE)


async def show(session: Session, wish: requests.Show, stored: File | None = None) -> Json:
    """`stored` is an image from `store_image`."""
    has_image = bool(wish.image or wish.file_id or stored)
    kind = wish.kind or ("image" if has_image else "text" if wish.text.strip() else None)
    if (kind == "image") != has_image or (kind not in (None, "image") and not wish.text.strip()):
        raise Refusal(422, "invalid", "An image card needs `image`; any other card needs `text` and no image.")
    if not kind and (wish.large or not wish.panel):
        raise Refusal(422, "invalid", "Send `text` or `image` for a card, or `panel` to open a panel.")
    if kind == "link" and not LINK.fullmatch(wish.text.strip()):
        raise Refusal(422, "invalid", "A link card's text is exactly one http or https URL.")
    await check_in(*session)
    file = stored or (await in_database(store_image, session, wish) if has_image else None)
    url, mime = (f"/api/card/{file.pk.hex}", file.mime) if file else (None, None)
    card = wish.model_copy(
        update={"kind": kind, "image": None, "text": wish.text.strip() if kind == "link" else wish.text}
    )
    return await _show(*session, card, url, mime)


def store_image(session: Session, wish: requests.Show) -> File:
    if wish.image:
        content = images.decoded(wish.image)
    else:
        content = bytes(find_file(uploads_of(session.call_id), wish.file_id or "").content)
    return store_file(session.call_id, content, images.checked_type(content), is_card=True)


@in_room
async def _show(live: LiveRoom, session: str, wish: requests.Show, url: str | None, mime: str | None) -> Json:
    panel = "cards" if wish.large else wish.panel
    with acting(live, session, sends=False) as (room, mailbox):
        card = room.screen.show(mailbox.identity, wish.kind, wish.title, wish.text, url, mime) if wish.kind else None
        if panel:
            room.screen.open_panel(panel, card if wish.large else None)
    return without_none(
        {"ok": True, "id": card and card.id, "seq": card and card.seq, "panel": panel, "large": wish.large or None}
    )


@in_room
async def arrange(live: LiveRoom, session: str, wish: requests.Ui) -> Json:
    with acting(live, session) as (room, _):
        room.screen.arrange("agent", **wish.command)
    return {"ok": True, "applied": {"v": 2, **wish.command}, "humans": len(room.roster.people)}


@in_room
async def draw(live: LiveRoom, session: str, wish: requests.Visual, forgiving: bool = False) -> Json:
    with acting(live, session) as (room, mailbox):
        emotion, shape = paced_visual(room, mailbox, wish, forgiving=forgiving)
        if emotion or shape:
            room.screen.draw(mailbox.identity, emotion, shape)
        elif not forgiving:
            raise Refusal(400, "invalid", "Send a shape, an emotion, or both.")
    return without_none({"ok": True, "shape": shape, "emotion": emotion})
