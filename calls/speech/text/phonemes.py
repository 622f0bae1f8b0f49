"""How words sound, according to espeak-ng."""

import functools
import threading

from piper.phonemize_espeak import EspeakPhonemizer

_espeak = functools.cache(EspeakPhonemizer)
_one_at_a_time = threading.Lock()  # espeak-ng keeps its state in globals


def phonemes(text: str, accent: str) -> str:
    """IPA with stress marks and punctuation. `accent` is an espeak-ng voice, such as `en-us`."""
    with _one_at_a_time:
        return " ".join("".join(sentence) for sentence in _espeak().phonemize(accent, text))
