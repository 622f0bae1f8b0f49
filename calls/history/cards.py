from datetime import UTC, datetime

from calls.models import Call
from calls.room.packets import Card


def keep_card(call: Call, card: Card) -> None:
    images = call.files.filter(pk=card.url.rpartition("/")[2]) if card.url else call.files.none()
    fields = {name: getattr(card, name) for name in ("kind", "speaker", "title", "text")}
    fields |= {"at": datetime.fromtimestamp(card.at, UTC), "image_id": images.values_list("pk", flat=True).first()}
    call.cards.get_or_create(key=card.id, defaults=fields)
