from datetime import datetime
from typing import Annotated

from ninja import Router, Status
from pydantic import BeforeValidator

from accounts import tokens
from accounts.auth import AccountRequest, person, person_or_agent
from accounts.models import Account, Token, VoiceSettings
from accounts.voice_settings import ChangedMeanwhile, VoiceChange, change_voice_settings
from voicehook.schema import CamelSchema

router = Router(tags=["Account"], auth=person, by_alias=True)


ProviderName = Annotated[str | None, BeforeValidator(lambda provider: provider and str(provider))]


class Me(CamelSchema):
    id: int
    username: str


class Voice(CamelSchema):
    revision: int
    language: str
    voice: str
    recognition: str
    patience_ms: int | None
    dictation_pause_seconds: int | None
    speaker_filter: bool
    vocabulary: list[str]
    recognition_provider: ProviderName
    synthesis_provider: ProviderName
    live_provider: ProviderName
    chat_provider: ProviderName
    provider_voice: str
    live_voice: str
    mode: str


class VoiceConflict(CamelSchema):
    detail: str
    reason: str
    current: Voice


class ListedToken(CamelSchema):
    id: int
    name: str
    kind: str
    scopes: list[str]
    created_at: datetime
    last_used_at: datetime | None


class MadeToken(ListedToken):
    key: str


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


@router.get("/me/tokens", response=list[ListedToken])
def list_tokens(request: AccountRequest) -> object:
    """Newest first. `lastUsedAt` may be five minutes behind."""
    return tokens.tokens_of(request.auth)


@router.post("/me/tokens", response=MadeToken)
def make_token(request: AccountRequest, wish: tokens.NewToken) -> object:
    """The only answer that holds `key`."""
    token, key = tokens.make_token(request.auth, wish)
    return {**vars(token), "key": key}


@router.patch("/me/tokens/{token_id}", response=ListedToken)
def rename_token(request: AccountRequest, token_id: int, wish: tokens.TokenName) -> Token:
    return tokens.rename_token(request.auth, token_id, wish)


@router.delete("/me/tokens/{token_id}", response={204: None})
def revoke_token(request: AccountRequest, token_id: int) -> Status[None]:
    """Also ends the calls and streams that it has open."""
    tokens.revoke_token(request.auth, token_id)
    return Status(204, None)
