"""Plays one say at a time to everyone in the room, and knows how much of it they have heard."""

import asyncio
import logging
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import replace

from calls.room.effects import Script, Send
from calls.room.packets import Progress
from calls.room.room import Room
from calls.runtime.cloud import Cloud
from calls.runtime.engines import local_engine
from calls.runtime.line import Line
from calls.speech.audio import LINE_RATE_HZ
from calls.speech.cloud.rendition import CloudRendition
from calls.speech.interfaces import Voice
from calls.speech.pool import Priority
from calls.speech.store import ModelUnavailable
from calls.speech.synthesis.rendition import Remembering, Rendition

log = logging.getLogger(__name__)

# Enough to ride out a busy pool or a slow network; all of it is wasted work when the say is cut.
AHEAD_S = 1.5
OWN_VOICE_WITHIN_S = 3


async def _load_voice(language: str, seat: int) -> Voice:
    """An agent's own voice downloads on first use. If that is slow or fails, a stand-in keeps it distinct."""
    try:
        return await asyncio.wait_for(local_engine().voice(language, seat), OWN_VOICE_WITHIN_S if seat else None)
    except (TimeoutError, ModelUnavailable):
        if not seat:
            raise
        return await local_engine().stand_in_voice(language, seat)


class Speaker:
    def __init__(
        self, lines: Collection[Line], cloud: Cloud, change: Callable[[], AbstractContextManager[Room]]
    ) -> None:
        self._lines, self._cloud, self._change = lines, cloud, change
        self._voices: dict[tuple[str, int], asyncio.Task[Voice]] = {}
        self._task: asyncio.Task[None] | None = None
        self._playing: Rendition | CloudRendition | None = None
        self._prepared: tuple[Script, Rendition] | None = None
        self._sent_s = 0.0
        self._told: Progress | None = None

    @property
    def heard_chars(self) -> int:
        return self._playing.heard_chars(self._sent_s - self._unplayed_s) if self._playing and self._lines else 0

    @property
    def _unplayed_s(self) -> float:
        """The person who is furthest along sets the pace, so that one stalled player holds up nobody else."""
        return min((line.unplayed_s for line in self._lines), default=0.0)

    def voice(self, language: str, seat: int = 0) -> asyncio.Task[Voice]:
        """Asked for once in a call, so that a voice which cannot be had does not delay every say."""
        if (language, seat) not in self._voices:
            self._voices[language, seat] = asyncio.create_task(_load_voice(language, seat))
        return self._voices[language, seat]

    def prepare(self, script: Script) -> None:
        if self._cloud.voice(script.language, script.seat):
            return  # nothing is bought that may never be played
        voice = self.voice(script.language, script.seat)
        if voice.done() and not voice.exception():
            self._discard_prepared()
            rendition = self._rendition(script, voice.result())
            rendition.prepare(Priority.SPECULATIVE)
            self._prepared = script, rendition

    def play(self, script: Script) -> None:
        # Claimed now, because the room asks for the say after it to be prepared in the same breath.
        ready = self._prepared[1] if self._prepared and self._prepared[0] == script else None
        self._prepared = None if ready else self._prepared
        self._playing, self._sent_s = ready, 0.0
        self._task = asyncio.create_task(self._play(script))

    def hush(self) -> None:
        if self._task:
            self._task.cancel()
        if self._playing:
            self._playing.close()
        self._playing = None
        for line in self._lines:
            line.flush()

    def close(self) -> None:
        self._discard_prepared()
        for voice in self._voices.values():
            if not voice.cancel():
                voice.exception()

    def _discard_prepared(self) -> None:
        if self._prepared:
            self._prepared[1].close()
        self._prepared = None

    def _rendition(self, script: Script, voice: Voice) -> Rendition:
        voice = Remembering(voice) if script.fixed else voice
        return Rendition(local_engine().pool, voice, script.text, script.language, script.start)

    async def _here(self, script: Script) -> Rendition:
        return self._rendition(script, await asyncio.shield(self.voice(script.language, script.seat)))

    def _in_cloud(self, script: Script) -> CloudRendition | None:
        async def instead(start: int) -> Rendition:
            return await self._here(replace(script, start=start))

        voice = self._cloud.voice(script.language, script.seat)
        return CloudRendition(voice, script.text, script.start, fixed=script.fixed, instead=instead) if voice else None

    async def _play(self, script: Script) -> None:
        try:
            if not self._playing:
                self._playing = self._in_cloud(script) or await self._here(script)
            while (sound := await self._playing.next_piece()) is not None:
                for line in self._lines if len(sound) else ():
                    line.play(sound)
                if not self._sent_s:
                    with self._change() as room:
                        room.says.sounding()
                self._sent_s += len(sound) / LINE_RATE_HZ
                await self._until_unplayed(AHEAD_S, script)
            await self._until_unplayed(0, script)
        except Exception as error:
            log.error("The voice failed", exc_info=error)
            with self._change() as room:
                room.trouble("voice_failed", cause=error.detail if isinstance(error, ModelUnavailable) else "")
                room.says.voice_failed()
        else:
            self._playing = None
            with self._change() as room:
                room.says.played_out()

    async def _until_unplayed(self, seconds: float, script: Script) -> None:
        while (excess_s := self._unplayed_s - seconds) > 0:
            self._tell_progress(Progress(script.say_id, self.heard_chars))
            await asyncio.sleep(min(max(excess_s, 0.02), 0.25))

    def _tell_progress(self, progress: Progress) -> None:
        if progress != self._told:
            self._told = progress
            for line in self._lines:
                line.send(Send(progress, (line.identity,)))
