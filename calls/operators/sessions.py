"""An operator's session key names its call, so that finding the room needs no query."""

import re
from dataclasses import dataclass
from uuid import UUID

from accounts.keys import digest, new_key
from calls.models import OperatorSession
from voicehook.refusal import Refusal


class UnknownSession(Refusal):
    def __init__(self) -> None:
        super().__init__(404, "unknown_session", "That session is not known. Join again with the invite.")


@dataclass(frozen=True)
class Session:
    call_id: UUID
    digest: str

    @classmethod
    def of(cls, key: str) -> "Session":
        if named := re.match(r"vhs_([0-9a-f]{32})_", key):
            return cls(UUID(named[1]), digest(key))
        raise UnknownSession

    def exists(self) -> bool:
        return OperatorSession.objects.filter(digest=self.digest).exists()


def new_session_key(call_id: UUID) -> str:
    return new_key(f"vhs_{call_id.hex}")
