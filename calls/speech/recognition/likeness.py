"""How alike two stretches of English sound."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from calls.speech.text.phonemes import phonemes

# Each sound is written as three letters: its manner, its place and itself. A plain edit distance then
# charges less for "b" heard as "p" than for "b" heard as "s".
LETTERS_PER_SOUND = 3
_KINDS = {
    "PL": "pb", "PA": "tdʔ", "PK": "kɡx",  # plosives: at the lips, the gum ridge, further back
    "FL": "fvθð", "FA": "sz", "FK": "ʃʒ", "FH": "h",  # fricatives
    "NL": "m", "NA": "n", "NK": "ŋ",  # nasals
    "RM": "lɬ", "RR": "ɹr", "RU": "w", "RI": "j",  # liquids and glides
    "VI": "iɪ", "VE": "eɛæa", "VO": "ɑɔɒo", "VU": "uʊ", "VC": "əʌ",  # vowels
}  # fmt: skip
_SPELLED = {sound: kind + sound for kind, sounds in _KINDS.items() for sound in sounds}
_VARIANTS = str.maketrans({"ɚ": "əɹ", "ɜ": "əɹ", "ɾ": "t", "ᵻ": "ɪ", "ɐ": "ə"})
_CLOSING_R = re.compile("RR.(?!V)")  # many accents leave it out, and recognisers put it in
_DOUBLED = re.compile(r"([A-Z]{2}.)\1+")


def sound_of(words: Iterable[str]) -> str:
    """The words run together, as they are in speech."""
    return _DOUBLED.sub(r"\1", "".join(map(_sound_of_word, words)))


@functools.lru_cache(maxsize=20_000)
def _sound_of_word(word: str) -> str:
    sounds = "z" if word == "'s" else phonemes(word, "en-us").translate(_VARIANTS)
    return _CLOSING_R.sub("", "".join(_SPELLED.get(sound, "") for sound in sounds))


def alike(heard: Sequence[str], known: Sequence[str], within: float) -> Iterator[tuple[int, int, float]]:
    """Pairs of indexes with their distance, from 0 for the same sounds to 1 for nothing in common."""
    distances = cdist(heard, known, scorer=Indel.normalized_distance, score_cutoff=within)
    for row, column in np.argwhere(distances <= within).tolist():
        yield row, column, float(distances[row, column])
