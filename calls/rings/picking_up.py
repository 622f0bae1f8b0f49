"""Accepting a ring. The account's one slot decides between two devices, and a start that is refused claims nothing."""

import contextlib
from uuid import UUID

from accounts.models import Account, Mode
from calls.admission import start_call
from calls.conversations import roster
from calls.models import Call, Conversation, Ring
from calls.rings import ringing
from calls.rings.shapes import shown
from voicehook.refusal import Refusal


def pick_up_or_call(
    account: Account, ring_id: UUID | None, conversation: Conversation | None, language: str | None, mode: Mode | None
) -> tuple[Call, str]:
    """As on a telephone, whoever starts a call while it rings takes that ring."""
    ring = ringing.keep_open(account.pk, ring_id) if ring_id else _sounding(account)
    if ring and not conversation and (conversation_id := shown(ring).conversation_id):
        conversation = roster.live(account.pk).filter(pk=conversation_id).first()
    call, ticket = start_call(account, language, conversation=conversation, rung=bool(ring), mode=mode)
    if ring:
        ringing.claim(ring, call)
    return call, ticket


def _sounding(account: Account) -> Ring | None:
    """A ring that has reached nobody comes back after the call. An agent that waits in a call of its own goes first."""
    ring = ringing.open_ring(account.pk)
    if ring and ring.expires_at and not account.calls.filter(state=Call.State.INVITED).exists():
        with contextlib.suppress(Refusal):  # it has just ended
            return ringing.keep_open(account.pk, ring.pk)
    return None
