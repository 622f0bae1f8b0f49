from ninja import Router, Status

from accounts.auth import AccountRequest, person, person_or_agent
from accounts.models import Account, VoiceSettings
from accounts.voice_settings import ChangedMeanwhile, VoiceChange, change_voice_settings
from voicehook.schema import CamelSchema

router = Router(tags=["Account"], auth=person, by_alias=True)


class Me(CamelSchema):
    id: int
    username: str


class Voice(CamelSchema):
    revision: int
    language: str
    recognition: str
    patience_ms: int | None
    vocabulary: list[str]


class VoiceConflict(CamelSchema):
    detail: str
    reason: str
    current: Voice


@router.get("/me", response=Me, auth=person_or_agent)
def me(request: AccountRequest) -> Account:
    return request.auth


@router.get("/me/voice", response=Voice)
def voice_settings(request: AccountRequest) -> VoiceSettings:
    return VoiceSettings.of(request.auth)


@router.patch("/me/voice", response={200: Voice, 409: VoiceConflict})
def change_voice(request: AccountRequest, change: VoiceChange) -> object:
    """Takes effect from the next call."""
    try:
        change_voice_settings(request.auth, change)
    except ChangedMeanwhile as conflict:
        current = VoiceSettings.of(request.auth)
        return Status(409, {"detail": conflict.detail, "reason": conflict.reason, "current": current})
    return VoiceSettings.of(request.auth)
