"""Terms that steer recognition in one call.

A recogniser first writes what it hears, unsteered. A stretch of that becomes a term if it is the term in all but
spelling, or if it sounds close and the recogniser, asked again, finds the term nearly as likely as its own words.
"""

import functools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from calls.speech.recognition.draft import Draft
from calls.speech.recognition.likeness import LETTERS_PER_SOUND, alike, sound_of
from calls.speech.recognition.terms import LONGEST_TERM, is_ordinary
from calls.speech.text.respell import respell

# For each text, the log chance that the speech begins with it, give or take one constant for them all.
Likelihoods = Callable[[list[str]], list[float]]

MOST_TERMS = 1000  # later ones are ignored
LONGEST_STRETCH = 7  # words
SAME_SOUND, FURTHEST_SOUND = 0.08, 0.34  # distances
MOST_SECOND_LOOKS = 3  # in one phrase; each costs a pass of the decoder
# Doubts, for chances of 90% and 50%. Ordinary words stand if sure, or against other ordinary words if fairly sure.
SURE, FAIRLY_SURE = 0.1, 0.7
PROMISE_MARGIN = 2.7  # in log odds; a second look seldom moves a match further than this
DISTINCTIVE = 5  # letters; a shorter term, such as Go or MIT, is too often a plain word as well

_WORD = re.compile(r"(?<=\w)'s\b|[^\W_]+(?:'(?!s\b)[^\W_]+)*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_INITIAL_IN_MID_SENTENCE = re.compile(r"(?<=\b[A-Z])\.(?=,| \w)")
_SWALLOWED_WORD = re.compile(r"(?:in|on|ad|at|and|the|to|of|for|a)(?=\w{4})", re.IGNORECASE)  # "inversal": in Vercel
_NEXT_WORD = re.compile(r"\W*\w*")


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text).lower()


@dataclass(frozen=True)
class _Term:
    written: str
    spoken: str
    sounds: frozenset[str]
    ordinary: bool  # or made of ordinary words, like has_next


@functools.lru_cache(maxsize=10 * MOST_TERMS)
def _term(written: str) -> _Term:
    spoken = " ".join(respell(word, "en") for word in written.split())
    readings = spoken.split(), _WORD.findall(written)
    sounds = frozenset(filter(None, map(sound_of, readings)))
    return _Term(written, spoken, sounds, all(map(is_ordinary, _WORD.findall(_HUMP.sub(" ", written)))))


@dataclass(frozen=True)
class _Stretch:
    start: int
    end: int
    words: list[str]
    letters: str
    doubt: float

    @property
    def ordinary(self) -> bool:
        return all(word == "'s" or is_ordinary(word) for word in self.words)

    def overlaps(self, other: "_Stretch") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class _Match:
    stretch: _Stretch
    term: _Term
    distance: float = 0.0
    sound_count: int = 1
    prior: float = 0.0

    # The weights of both estimates come from logistic regression on made-up sentences and on read speech.
    @property
    def promise(self) -> float:
        """Log odds that the term was said, before a second look."""
        return self.prior + 1.4 - 25.6 * self.distance + 1.1 * math.log(self.sound_count) + 1.5 * self._log_doubt

    def evidence(self, gain: float) -> float:
        """The same, knowing how much the term in its place adds to the log chance of the text."""
        odds = -0.4 - 11.7 * self.distance + 3.1 * math.log(self.sound_count) + 0.6 * self._log_doubt + 0.3 * gain
        # The recogniser knows ordinary words, so its choosing other ones says more.
        return self.prior + odds - 1.8 * (self.term.ordinary and self.distance > 0)

    @property
    def _log_doubt(self) -> float:
        return math.log(0.05 + self.stretch.doubt)


class Vocabulary:
    """Immutable, and cheap to make: pronunciations are worked out on first use, and kept for each term."""

    def __init__(self, terms: Iterable[str] = ()) -> None:
        """Put first the terms that matter most. Of two spellings of one term, the first counts."""
        self._by_letters: dict[str, str] = {}
        for term in terms:
            if len(term) <= LONGEST_TERM and len(self._by_letters) < MOST_TERMS and (letters := _letters(term)):
                self._by_letters.setdefault(letters, " ".join(term.split()))
        self.terms = tuple(self._by_letters.values())

    def respelled(self, draft: Draft) -> str:
        """The text with each term that it spells nearly right put right. Safe in any language."""
        stretches = [stretch for stretch in self._stretches(draft) if len(stretch.letters) >= DISTINCTIVE]
        return _rewritten(draft.text, self._spelled_alike(stretches))

    def suspects(self, draft: Draft) -> list[str]:
        """The few terms that the text may have misheard, going by how it would sound if it were English."""
        matches = self._sounding_alike(self._stretches(draft))
        return list(dict.fromkeys(match.term.written for match in _best_few(matches)))

    def steered(self, draft: Draft, likelihoods: Likelihoods) -> str:
        """English text with the terms that it misheard put right too."""
        stretches = self._stretches(draft)
        matches = self._spelled_alike(stretches)
        doubtful = [
            match
            for match in self._sounding_alike([*stretches, *_without_swallowed_words(stretches)])
            if match.evidence(gain=0) > 0 and not any(match.stretch.overlaps(sure.stretch) for sure in matches)
        ]
        judged = [(match.evidence(_gain(draft.text, match, likelihoods)), match) for match in _best_few(doubtful)]
        for evidence, match in sorted(judged, key=lambda pair: -pair[0]):
            if evidence > 0 and not any(match.stretch.overlaps(kept.stretch) for kept in matches):
                matches.append(match)
        return _rewritten(draft.text, matches)

    @functools.cached_property
    def _sounds(self) -> list[tuple[str, _Term, float]]:
        return [
            (sound, term, _prior(rank))
            for rank, term in enumerate(map(_term, self.terms))
            for sound in sorted(term.sounds)
        ]

    @functools.cached_property
    def _by_spoken_letters(self) -> dict[str, str]:
        """Such as "cube control", which is no accident. "My pie" may be one."""
        spoken = {_letters(term.spoken): term.written for term in map(_term, self.terms)}
        return {letters: written for letters, written in spoken.items() if len(letters) > DISTINCTIVE + 1}

    def _stretches(self, draft: Draft) -> list[_Stretch]:
        words = list(_WORD.finditer(draft.text)) if self.terms else []
        stretches = []
        for index, first in enumerate(words):
            run: list[str] = []
            doubt = 0.0
            for last in words[index : index + LONGEST_STRETCH] if first[0] != "'s" else ():
                run, doubt = [*run, last[0]], doubt + draft.doubt(*last.span())
                stretches.append(_Stretch(first.start(), last.end(), run, _letters("".join(run)), doubt))
        return stretches

    def _spelled_alike(self, stretches: list[_Stretch]) -> list[_Match]:
        matches: list[_Match] = []
        for stretch in sorted(stretches, key=lambda stretch: -len(stretch.letters)):
            written = self._by_letters.get(stretch.letters) or self._by_spoken_letters.get(stretch.letters)
            if not written or any(stretch.overlaps(kept.stretch) for kept in matches):
                continue
            # "In it" is seldom init, nor "go" Go.
            may_be_prose = stretch.ordinary and (len(stretch.words) > 1 or len(stretch.letters) < DISTINCTIVE)
            if not may_be_prose or stretch.letters not in self._by_letters:
                matches.append(_Match(stretch, _term(written)))
        return matches

    def _sounding_alike(self, stretches: list[_Stretch]) -> Iterator[_Match]:
        heard = [sound_of(stretch.words) for stretch in stretches]
        for row, column, distance in alike(heard, [sound for sound, *_ in self._sounds], FURTHEST_SOUND):
            stretch, (sound, term, prior) = stretches[row], self._sounds[column]
            distance *= stretch.letters != _letters(term.written)
            if not _stands(stretch, term, distance):
                yield _Match(stretch, term, distance, len(sound) // LETTERS_PER_SOUND, prior)


def _stands(stretch: _Stretch, term: _Term, distance: float) -> bool:
    """Whether what was heard must be left alone, however like the term it sounds."""
    letters = _letters(term.written)
    if stretch.letters == f"{letters}s":
        return True
    if not stretch.ordinary:
        return False
    if len(stretch.words) == 1:
        return stretch.letters == letters or stretch.doubt < (FAIRLY_SURE if term.ordinary else SURE)
    return distance > SAME_SOUND and stretch.doubt < (FAIRLY_SURE if term.ordinary else SURE)


def _prior(rank: int) -> float:
    """In log odds. A later term needs more evidence, so that a long list brings few more mistakes than a short one."""
    return math.log(150 / max(rank, 40))


def _without_swallowed_words(stretches: list[_Stretch]) -> Iterator[_Stretch]:
    for stretch in stretches:
        first, *others = stretch.words
        if (swallowed := _SWALLOWED_WORD.match(first)) and stretch.doubt >= SURE:
            cut = swallowed.end()
            yield replace(
                stretch, start=stretch.start + cut, words=[first[cut:], *others], letters=stretch.letters[cut:]
            )


def _before(text: str, stretch: _Stretch) -> str:
    return text[: stretch.start] + " " * text[stretch.start - 1 : stretch.start].isalpha()


def _best_few(matches: Iterable[_Match]) -> list[_Match]:
    """The most promising matches, with only one reading of each place where a term may have been said."""
    best: list[_Match] = []
    promising = (match for match in matches if match.promise > -PROMISE_MARGIN)
    for match in sorted(promising, key=lambda match: match.distance):
        if not any(match.term == kept.term and match.stretch.overlaps(kept.stretch) for kept in best):
            best.append(match)
    return sorted(best, key=lambda match: -match.promise)[:MOST_SECOND_LOOKS]


def _gain(text: str, match: _Match, likelihoods: Likelihoods) -> float:
    stretch, term = match.stretch, match.term
    after = _NEXT_WORD.findall(text, stretch.end)[0]
    # A recogniser spells an unknown word most readily as a name. Its own words again would prove nothing.
    spellings = {term.written.capitalize(), term.spoken if _letters(term.spoken) != stretch.letters else term.written}
    beginnings = [text[: stretch.end], *(_before(text, stretch) + spelling for spelling in sorted(spellings))]
    own, *others = likelihoods([beginning + after for beginning in beginnings])
    return min(max(others) - own, 3.0)


def _rewritten(text: str, matches: list[_Match]) -> str:
    for match in sorted(matches, key=lambda match: -match.stretch.start):
        end = match.stretch.end + bool(_INITIAL_IN_MID_SENTENCE.match(text, match.stretch.end))
        text = _before(text, match.stretch) + match.term.written + text[end:]
    return text
