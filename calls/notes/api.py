import asyncio
from typing import Annotated, Literal

from django.http import HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja import Router
from pydantic import Field

from accounts.auth import AccountRequest, person
from accounts.revocation import unless_revoked
from accounts.voice_settings import Language
from calls.notes.operations import LONGEST_TEXT, speak, transcribe
from calls.speech.files import LARGEST_BYTES, WRITABLE, TooLarge
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema, Text, validating

router = Router(tags=["Voice notes"], auth=person, by_alias=True)

FORM_BYTES = 65_536  # beside the file
BINARY = {"type": "string", "format": "binary"}
UPLOAD = {"type": "object", "required": ["file"], "properties": {"file": BINARY, "language": {"type": "string"}}}
SOUND = {"description": "The recording", "content": {kind.media_type: {"schema": BINARY} for kind in WRITABLE.values()}}


class InLanguage(CamelSchema):
    language: Language | None = None


class Utterance(InLanguage):
    text: Annotated[Text, Field(min_length=1, max_length=LONGEST_TEXT)]
    format: Literal["ogg", "webm", "mp3", "m4a", "wav"] = "ogg"


class Transcription(CamelSchema):
    text: str
    language: str
    seconds: float


@router.post(
    "/transcriptions",
    response=Transcription,
    openapi_extra={"requestBody": {"content": {"multipart/form-data": {"schema": UPLOAD}}}},
)
async def transcribe_note(request: AccountRequest) -> object:
    """WAV, MP3, M4A, Ogg, WebM or FLAC, of up to 25 MiB and 60 minutes. `text` is empty if nobody speaks in it."""
    # Django takes a form that states no length, as one sent in chunks does, for an empty one.
    if int(request.META.setdefault("CONTENT_LENGTH", str(LARGEST_BYTES))) > LARGEST_BYTES + FORM_BYTES:
        raise TooLarge
    try:  # on a thread, where the API's own parsing would hold up every call's audio
        upload = await asyncio.to_thread(lambda: request.FILES.get("file"))
        with validating():
            language = InLanguage(language=request.POST.get("language") or None).language
    except MultiPartParserError:
        upload = None
    if upload is None or upload.file is None:
        raise Refusal(422, "invalid", "file: send the recording in a multipart form, as `curl -F file=@note.ogg` does")
    labels = (upload.name or "", upload.content_type or "")
    transcript = await unless_revoked(request, transcribe(request.auth, upload.file, *labels, language=language or ""))
    return transcript._asdict()


@router.post("/speech", openapi_extra={"responses": {200: SOUND}})
async def speak_note(request: AccountRequest, wish: Utterance) -> HttpResponse:
    """In the account's voice. Markdown and code are made fit for listening, as in a call."""
    recording = await unless_revoked(request, speak(request.auth, wish.text, wish.format, language=wish.language or ""))
    return HttpResponse(recording.content, content_type=WRITABLE[wish.format].media_type)
