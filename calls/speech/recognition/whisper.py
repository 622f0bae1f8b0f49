"""Recognition with Whisper: many languages, at several times Moonshine's cost."""

import functools
import math
import os
from pathlib import Path
from threading import Event
from typing import Any, Literal

import numpy as np
from tokenizers import Tokenizer

from calls.speech.audio import MODEL_RATE_HZ, Samples
from calls.speech.interfaces import NOTHING, Recognition
from calls.speech.mel import mel_power
from calls.speech.recognition.draft import Draft, log_chances, most_tokens, without_loop
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.recognition.whisper_weights import DECODING, TOKENIZER, convert_whisper
from calls.speech.store import ModelStore, ModelUnavailable

_CODES = """
    af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy id is
    it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd si sk
    sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh
"""
LANGUAGES = frozenset(_CODES.split())

# The model was trained on 30 s. Half of that is as accurate at a third of the cost; less is not.
SHORTEST_WINDOW, LONGEST_WINDOW = 15 * MODEL_RATE_HZ, 30 * MODEL_RATE_HZ
BANDS = 80
MOST_TOKENS = 224  # half of the decoder's room; the other half is for the prompt


def fetch_whisper(store: ModelStore, size: Literal["base", "small"]) -> tuple[Path, Path]:
    """Its tokenizer, and the folder of its converted weights."""
    repo = f"openai/whisper-{size}"
    store.file(repo, DECODING)
    return store.file(repo, TOKENIZER), store.prepared(store.file(repo, "model.safetensors"), convert_whisper)


class Whisper:
    """Threads can share it. Sound beyond 30 s is ignored."""

    def __init__(self, store: ModelStore, size: Literal["base", "small"], language: str) -> None:
        if language not in LANGUAGES:
            raise ModelUnavailable(f"Whisper does not know the language {language!r}. Use a code such as 'de'.")
        tokenizer, weights = fetch_whisper(store, size)
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self._model = _load(weights)
        self._english = language == "en"
        self._task = self._encode(f"<|startoftranscript|><|{language}|><|transcribe|><|notimestamps|>")
        self._full_stops = [token for mark in ".?!。" for token in self._encode(mark)]

    def recognise(self, speech: Samples, vocabulary: Vocabulary, abandoned: Event) -> Recognition:
        if abandoned.is_set():
            return NOTHING
        encoded = self._model.encode(_log_mel(speech))
        # Other languages take more tokens for a word.
        limit = min(most_tokens(speech) * (1 if self._english else 3), MOST_TOKENS)
        if abandoned.is_set() or not (draft := self._write(encoded, limit)).text or abandoned.is_set():
            return NOTHING
        if self._english:
            text = vocabulary.steered(draft, functools.partial(self._likelihoods, encoded))
        else:
            text = vocabulary.respelled(draft)
            # The whole list as a prompt spoils ordinary speech, so it gets only the terms that may have been said.
            if suspects := [term for term in vocabulary.suspects(draft) if term not in text]:
                prompted = vocabulary.respelled(self._write(encoded, limit, ", ".join(suspects)))
                text = prompted if any(term in prompted for term in suspects) else text
        return Recognition(without_loop(text) if len(draft.tokens) >= limit else text, draft.sentence_end)

    def _write(self, encoded: Any, limit: int, said_before: str = "") -> Draft:
        prompt = self._task
        if said_before:
            prompt = self._encode("<|startofprev|>") + self._encode_words(f"{said_before}.")[: MOST_TOKENS - 8] + prompt
        (result,) = self._model.generate(
            encoded,
            [prompt],
            beam_size=1,
            max_length=max(2 * limit, len(prompt) + limit),  # it writes at most half of this
            return_scores=True,
            return_logits_vocab=True,
            return_no_speech_prob=True,
        )
        draft = Draft(self._tokenizer.decode, self._full_stops)
        # It writes fluent words for noise, but is then surer that nobody spoke than of those words.
        if result.no_speech_prob < math.exp(result.scores[0]):
            tokens = result.sequences_ids[0]
            for step, logits in enumerate(result.logits[0]):
                draft.weigh(choices := log_chances(np.asarray(logits)))
                if step < len(tokens):
                    draft.add(tokens[step], float(choices[tokens[step]]))
        return draft

    def _likelihoods(self, encoded: Any, texts: list[str]) -> list[float]:
        frames = encoded.shape[1] * 2
        runs = (self._model.align(encoded, self._task[:-1], [self._encode_words(text)], frames) for text in texts)
        return [float(np.log(np.maximum(run.text_token_probs, 1e-20)).sum()) for (run,) in runs]

    def _encode_words(self, text: str) -> list[int]:
        return self._encode(" " + text.replace("|", " "))  # so that no term can pose as one of the model's <|marks|>

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)


@functools.cache
def _load(folder: Path) -> Any:
    """One copy of the weights for all languages. Each run takes one of the model's own threads."""
    from ctranslate2.models import Whisper as Model

    try:
        return Model(str(folder), compute_type="int8", intra_threads=1, inter_threads=os.cpu_count() or 1)
    except RuntimeError as error:
        raise ModelUnavailable(f"{folder} is damaged. Delete it, then try again.") from error


def _log_mel(speech: Samples) -> Any:
    from ctranslate2 import StorageView

    window = np.pad(speech[:LONGEST_WINDOW], (0, max(0, SHORTEST_WINDOW - len(speech))))
    levels = np.log10(np.maximum(mel_power(window, BANDS).T, 1e-10))
    scaled = (np.maximum(levels, levels.max() - 8) + 4) / 4
    return StorageView.from_array(np.ascontiguousarray(scaled[None], np.float32))
