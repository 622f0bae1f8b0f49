"""How a person wants to be heard: the limits of each setting, and the one way to change them."""

import re
from typing import Annotated, Any

from django.conf.locale import LANG_INFO
from django.db.models import F
from django.dispatch import Signal
from pydantic import AfterValidator, ConfigDict, Field

from accounts.models import Account, Mode, Provider, VoiceSettings
from voicehook.providers import Job
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema, Text
from voicehook.voices import VOICES, speakers_of

LANGUAGES = {code: LANG_INFO[code]["name_local"] for code in VOICES}

changed = Signal()  # with `account`


def catalog() -> list[dict[str, object]]:
    return [
        {"code": code, "name": name, "voices": [_listed(code, speaker) for speaker in speakers_of(code)]}
        for code, name in LANGUAGES.items()
    ]


def providers_on_offer() -> list[dict[str, Any]]:
    return [
        {
            "name": provider.name,
            "kind": provider.kind,
            "free": provider.free,
            "models": {job.value: model for job in Job if (model := provider.model_for(job))},
            "voices": list(provider.voice_ids),
        }
        for provider in Provider.objects.defer("key")
    ]


def _listed(language: str, speaker: str) -> dict[str, str]:
    name = {"ljspeech": "LJ"}.get(speaker, speaker.replace("_", " ").title())
    return {"id": speaker, "name": name, "preview_url": f"/voice/previews/{language}/{speaker}"}


def language_code(tag: str) -> str:
    """`DE`, `de-AT` and `de_DE` are all German."""
    if (code := re.split("[-_]", tag.lower())[0]) not in LANGUAGES:
        raise ValueError(f"choose one of {', '.join(LANGUAGES)}")
    return code


def speaker_name(wish: str) -> str:
    if wish and not any(wish.lower() in speakers_of(language) for language in LANGUAGES):
        raise ValueError("choose one that GET /voice/catalog lists")
    return wish.lower()


def distinct(terms: list[str]) -> list[str]:
    return list({term.casefold(): term for term in terms if term}.values())


Language = Annotated[Text, AfterValidator(language_code)]
Terms = Annotated[list[Annotated[Text, Field(max_length=60)]], Field(max_length=200), AfterValidator(distinct)]
ProviderName = Annotated[Text, Field(max_length=40), AfterValidator(lambda name: name.lower() or None)] | None


class VoiceChange(CamelSchema):
    """Only the fields that are sent change."""

    model_config = ConfigDict(extra="forbid")

    expected_revision: int = Field(ge=0, lt=2**31)
    language: Language = "en"
    voice: Annotated[Text, AfterValidator(speaker_name)] = ""
    recognition: VoiceSettings.Recognition = VoiceSettings.Recognition.FAST
    patience_ms: int | None = Field(None, ge=200, le=30_000)
    dictation_pause_seconds: VoiceSettings.Pause | None = VoiceSettings.Pause.USUAL
    speaker_filter: bool = False
    vocabulary: Terms = []
    recognition_provider: ProviderName = None
    synthesis_provider: ProviderName = None
    live_provider: ProviderName = None
    chat_provider: ProviderName = None
    provider_voice: Annotated[Text, Field(max_length=100)] = ""
    live_voice: Annotated[Text, Field(max_length=100)] = ""
    mode: Mode = Mode.PIPELINE


class ChangedMeanwhile(Refusal):
    def __init__(self) -> None:
        super().__init__(409, "revision_conflict", "These settings were changed elsewhere. Check them and save again.")


def _check_providers(change: VoiceChange, current: VoiceSettings) -> None:
    providers = Provider.objects.defer("key").in_bulk()
    for job in Job:
        name = getattr(change, f"{job}_provider")
        if name and not (name in providers and providers[name].model_for(job)):
            raise Refusal(422, "invalid", f"{job}Provider: choose one that GET /voice/catalog lists for this job")
    for job, voice, name in (
        (Job.SYNTHESIS, change.provider_voice, "providerVoice"),
        (Job.LIVE, change.live_voice, "liveVoice"),
    ):
        is_new = f"{job}_provider" in change.model_fields_set
        speaker = providers.get(
            getattr(change, f"{job}_provider") if is_new else getattr(current, f"{job}_provider_id")
        )
        if voice and not (speaker and voice in speaker.voice_ids):
            raise Refusal(422, "invalid", f"{name}: choose one that GET /voice/catalog lists for {job}Provider")


def change_voice_settings(account: Account, change: VoiceChange) -> None:
    current = VoiceSettings.of(account)
    _check_providers(change, current)
    unchanged = VoiceSettings.objects.filter(pk=current.pk, revision=change.expected_revision)
    fields = change.model_dump(exclude_unset=True, exclude={"expected_revision"})
    if not unchanged.update(revision=F("revision") + 1, **fields):
        raise ChangedMeanwhile
    changed.send(VoiceSettings, account=account)
