"""An operator's session key names its call, so that finding the room needs no query."""

import re
from typing import NamedTuple
from uuid import UUID

from django.utils.http import urlsafe_base64_decode

from accounts.keys import digest, new_key
from calls.endings import CallOver
from calls.models import OperatorSession
from calls.room.packets import Json
from calls.runtime.mailbox import ended_event
from voicehook.database import in_database
from voicehook.refusal import Refusal


class UnknownSession(Refusal):
    def __init__(self) -> None:
        super().__init__(404, "unknown_session", "That session is not known. Join again with the invite.")


class Session(NamedTuple):
    """Spread it to call an operation: `say(*session, wish)`."""

    call_id: UUID
    digest: str

    @classmethod
    def of(cls, key: str) -> "Session":
        if named := re.match(r"vhs_([0-9a-f]{32})_", key) or _call_in_token(key):
            return cls(UUID(named[1]), digest(key))
        raise UnknownSession

    async def record(self) -> OperatorSession:
        if found := await in_database(OperatorSession.objects.filter(digest=self.digest).first):
            return found
        raise UnknownSession

    async def ending(self, over: CallOver) -> Json:
        """The room may be gone, and then only the record knows whether this session ever was in it."""
        await self.record()
        return {"ok": True, "pending": 0, **ended_event(over.reason)}


def _call_in_token(key: str) -> re.Match[str] | None:
    """An agent's LiveKit token is its session key. As with any key, what proves it is that its digest is known."""
    try:
        return re.search(r'"vh\.call":"([0-9a-f]{32})"', urlsafe_base64_decode(key.split(".")[1]).decode())
    except (IndexError, ValueError):
        return None


def new_session_key(call_id: UUID) -> str:
    return new_key(f"vhs_{call_id.hex}")
