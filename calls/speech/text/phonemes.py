"""How words sound, according to espeak-ng."""

import functools
import threading

from piper import espeakbridge
from piper.phonemize_espeak import EspeakPhonemizer

_espeak = functools.cache(EspeakPhonemizer)
_one_at_a_time = threading.Lock()  # espeak-ng keeps its state in globals
# Piper sets the voice for each text, and each time espeak-ng loses 1.3 KB. So it is set only when it changes.
espeakbridge.set_voice = functools.lru_cache(maxsize=1)(espeakbridge.set_voice)


def phonemes(text: str, accent: str) -> str:
    """IPA with stress marks and punctuation. `accent` is an espeak-ng voice, such as `en-us`."""
    with _one_at_a_time:
        return " ".join("".join(sentence) for sentence in _espeak().phonemize(accent, text))
