"""Accepting a ring. The account's one slot decides between two devices, and a start that is refused claims nothing."""

from uuid import UUID

from accounts.models import Account, Mode
from calls.admission import start_call
from calls.conversations import roster
from calls.models import Call
from calls.rings import ringing
from calls.rings.shapes import shown


def pick_up(account: Account, ring_id: UUID, language: str | None, mode: Mode | None) -> tuple[Call, str]:
    ring = ringing.own_ring(account.pk, ring_id)
    conversation_id = shown(ring).conversation_id
    conversation = roster.live(account.pk).filter(pk=conversation_id).first() if conversation_id else None
    call, ticket = start_call(account, language, conversation=conversation, rung=True, mode=mode)
    ringing.claim(ring, call)
    return call, ticket
