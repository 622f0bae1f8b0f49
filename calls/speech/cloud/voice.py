import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from calls.speech.audio import LINE_RATE_HZ, Samples, from_pcm
from calls.speech.cloud.link import Link
from voicehook.providers import ProviderFailed

BYTES_A_SECOND = 2 * LINE_RATE_HZ
LONGEST_PIECE_BYTES = BYTES_A_SECOND // 2
FEWEST_CHARACTERS_A_SECOND, SPARE_S = 3, 5  # more sound than that is not the text
MOST_REMEMBERED = 128

_remembered: dict[tuple[object, ...], bytes] = {}


@dataclass(frozen=True)
class CloudVoice:
    link: Link
    name: str
    language: str
    pitch: float = 1.0  # lets one voice stand in for several


class Take:
    """One clause's sound, as it arrives. That of a fixed phrase is bought once for all calls."""

    def __init__(self, voice: CloudVoice, text: str, *, fixed: bool) -> None:
        key = voice.link.service.endpoint, voice.link.model, voice.name, voice.language, text
        self._key = key if fixed else None
        self._pcm = bytearray(_remembered.get(key, b"") if fixed else b"")
        self._more = asyncio.Event()
        self._download = None if self._pcm else voice.link.start(self._fetch(voice, text))
        if self._download:
            self._download.add_done_callback(lambda _: self._more.set())

    @property
    def seconds(self) -> float:
        return len(self._pcm) / BYTES_A_SECOND

    @property
    def is_arriving(self) -> bool:
        return self._download is not None and not self._download.done()

    async def pieces(self) -> AsyncIterator[Samples]:
        at = 0
        while (size := min((len(self._pcm) - at) // 2 * 2, LONGEST_PIECE_BYTES)) > 0 or self.is_arriving:
            if size > 0:
                yield from_pcm(bytes(self._pcm[at : at + size]))
                at += size
            else:
                self._more.clear()
                await self._more.wait()
        if self._download:
            self._download.result()

    async def _fetch(self, voice: CloudVoice, text: str) -> None:
        link, service = voice.link, voice.link.service
        longest_s = len(text) / FEWEST_CHARACTERS_A_SECOND + SPARE_S
        async with link.paid(service.most_to_say(text)) as (bill, deadline):
            due = asyncio.get_running_loop().time() + link.slow_s
            chunks = service.synthesise(link.model, voice.name, text, voice.language, bill)
            async with contextlib.aclosing(chunks):
                async for chunk in chunks:
                    self._pcm += chunk
                    if self.seconds > longest_s:
                        break
                    self._more.set()
                    deadline.reschedule(due + self.seconds)  # it has to keep up with its own sound
            if not 0 < self.seconds <= longest_s:
                self._pcm.clear()
                raise ProviderFailed(service.endpoint.name, 200)
        if self._key:
            _remembered[self._key] = bytes(self._pcm)
            if len(_remembered) > MOST_REMEMBERED:
                del _remembered[next(iter(_remembered))]
