"""ElevenLabs and Deepgram. Each job is one POST, for which their SDKs would add 29 MB and a second HTTP library."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar
from urllib.parse import quote

from calls.speech.audio import LINE_RATE_HZ
from calls.speech.cloud.service import Bill, Service, plain_terms
from voicehook.providers import http_client, http_failures


class PlainService(Service):
    key_header: ClassVar[tuple[str, str]]
    needs_key: ClassVar[str]  # a path

    async def open(self) -> None:
        name, value = self.key_header
        headers = {name: value.format(self.endpoint.key)}
        self._http = await asyncio.to_thread(http_client, base_url=self.endpoint.address, headers=headers)

    async def close(self) -> None:
        await self._http.aclose()

    def failures(self) -> AbstractContextManager[None]:
        return http_failures(self.endpoint.name)

    async def doubts(self, models: Sequence[str]) -> list[str]:
        (await self._http.get(self.needs_key)).raise_for_status().json()
        return []

    async def _answer(self, path: str, **request: Any) -> Any:
        return (await self._http.post(path, **request)).raise_for_status().json()

    async def _sound(self, path: str, **request: Any) -> AsyncGenerator[bytes]:
        async with self._http.stream("POST", path, **request) as reply:
            self._refuse_content(reply.raise_for_status().headers, "json|text/")
            async for chunk in reply.aiter_bytes():
                yield chunk


class ElevenLabs(PlainService):
    key_header, needs_key = ("xi-api-key", "{}"), "/v1/voices"

    async def transcribe(self, model: str, wav: bytes, language: str, terms: Sequence[str]) -> object:
        # Without the terms, which would cost a fifth more than the price in the ledger.
        fields = {"model_id": model, "language_code": language, "tag_audio_events": "false"}
        match await self._answer("/v1/speech-to-text", data=fields, files={"file": ("speech.wav", wav, "audio/wav")}):
            case {"text": text}:
                return text
        return None

    def synthesise(self, model: str, voice: str, text: str, language: str, bill: Bill) -> AsyncGenerator[bytes]:
        return self._sound(
            f"/v1/text-to-speech/{quote(voice, safe='')}/stream",
            params={"output_format": f"pcm_{LINE_RATE_HZ}"},
            json={"text": text, "model_id": model}
            | ({} if "multilingual_v2" in model else {"language_code": language}),
        )


class Deepgram(PlainService):
    key_header, needs_key = ("Authorization", "Token {}"), "/v1/projects"

    async def transcribe(self, model: str, wav: bytes, language: str, terms: Sequence[str]) -> object:
        keyterms = plain_terms(terms) if model.startswith("nova-3") else []
        query = {"model": model, "language": language, "smart_format": "true", "keyterm": keyterms}
        match await self._answer("/v1/listen", params=query, content=wav, headers={"Content-Type": "audio/wav"}):
            case {"results": {"channels": [{"alternatives": [{"transcript": text}, *_]}, *_]}}:
                return text
        return None

    def synthesise(self, model: str, voice: str, text: str, language: str, bill: Bill) -> AsyncGenerator[bytes]:
        query = {"model": f"{model}-{voice}", "encoding": "linear16", "sample_rate": LINE_RATE_HZ, "container": "none"}
        return self._sound("/v1/speak", params=query, json={"text": text})
