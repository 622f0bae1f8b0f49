"""One text on its way through a provider's voice. A clause is bought only when the one before it has been taken."""

import bisect
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable

from calls.speech.audio import LINE_RATE_HZ, Resampler, Samples, silence
from calls.speech.cloud.voice import CloudVoice, Take
from calls.speech.synthesis.rendition import Rendition
from calls.speech.text.speakable import Clause, clauses
from voicehook.refusal import Refusal

USUAL_CHARACTERS_A_SECOND = 15


def spoken(clause: Clause) -> str:
    return " ".join(word.spoken for word in clause.words)


class CloudRendition:
    """If the provider is lost, `instead` goes on from the start of that clause. Without one, the refusal is raised."""

    def __init__(
        self,
        voice: CloudVoice,
        text: str,
        start: int = 0,
        *,
        fixed: bool = False,
        instead: Callable[[int], Awaitable[Rendition]] | None = None,
    ) -> None:
        self.clauses = clauses(text, voice.language, start)
        self._voice, self._start, self._instead = voice, start, instead
        self._pieces = self._render(fixed)
        self._takes: list[tuple[float, Take]] = []  # with when each begins
        self._given_s = 0.0
        self._local: Rendition | None = None

    async def next_piece(self) -> Samples | None:
        """Sound at the line's rate, or None at the end."""
        if not self._local:
            try:
                piece = await anext(self._pieces, None)
            except Refusal:
                if not self._instead:
                    raise
                self._takes.pop()
                self._local = await self._instead(self._end_of(len(self._takes)))
            else:
                self._given_s += 0 if piece is None else len(piece) / LINE_RATE_HZ
                return piece
        return await self._local.next_piece()

    def close(self) -> None:
        if self._local:
            self._local.close()

    def heard_chars(self, played_s: float) -> int:
        """A provider tells no timings, so each word gets its share of its clause's sound."""
        if self._local and played_s > self._given_s:
            return self._local.heard_chars(played_s - self._given_s)
        if not (begun := bisect.bisect(self._takes, played_s, key=lambda take: take[0])):
            return self._start
        (began_s, take), words = self._takes[begun - 1], self.clauses[begun - 1].words
        shares = list(itertools.accumulate(len(word.spoken) + 1 for word in words))
        length_s = max(take.seconds, shares[-1] / USUAL_CHARACTERS_A_SECOND * take.is_arriving, 0.01)
        heard = bisect.bisect(shares, (played_s - began_s) * self._voice.pitch / length_s * shares[-1])
        return words[heard - 1].end if heard else self._end_of(begun - 1)

    def _end_of(self, count: int) -> int:
        """Where in the text that many clauses end."""
        return self.clauses[count - 1].words[-1].end if count else self._start

    async def _render(self, fixed: bool) -> AsyncIterator[Samples]:
        for clause in self.clauses:
            take = Take(self._voice, spoken(clause), fixed=fixed)
            self._takes.append((self._given_s, take))
            pitched = Resampler(round(LINE_RATE_HZ * self._voice.pitch), LINE_RATE_HZ)
            async for piece in take.pieces():
                if len(sound := pitched(piece)):
                    yield sound
            pause_ms = 0 if clause is self.clauses[-1] else clause.pause_ms
            yield pitched(silence(pause_ms * LINE_RATE_HZ // 1000), last=True)
