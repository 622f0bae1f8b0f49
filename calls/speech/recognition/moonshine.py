"""English recognition with Moonshine, whose cost follows the length of the speech."""

import functools
import re
from threading import Event

import numpy as np
from tokenizers import Tokenizer

from calls.speech.audio import MODEL_RATE_HZ, Samples
from calls.speech.graphs import quantise_output_layer
from calls.speech.interfaces import NOTHING, Recognition
from calls.speech.recognition.draft import Draft, Scores, log_chances, most_tokens, without_loop
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.store import ModelStore, load_graph

REPO = "onnx-community/moonshine-base-ONNX"
START, END, YOU = 1, 2, 887
EMPTY_CACHE = np.zeros((0, 8, 1, 52), np.float32)
FRAME = MODEL_RATE_HZ // 50
LEAD_IN = MODEL_RATE_HZ // 4
LEAD_OUT = MODEL_RATE_HZ * 64 // 1000  # a phrase comes as soon as its pause begins, too soon to sound like one
# Speech this short is one or two words. It is heard better with silence after it.
BRIEF = MODEL_RATE_HZ * 6 // 5
# Given noise, the model wants to end at once. Its next choice is then "You", or has a log chance below this.
FAINTEST_START = -3.0

# What a phrase's ending is made of. A change here needs new weights: see tests/bench/turn_head.py.
ENCODED_FRAME = 384
ENDING_SPANS = ((3, 7), (24, 48))  # of the encoder's frames, back from the end: the last sound, and the voice before it
ENDING_LAYERS = (5, 7)  # of the decoder

_STUTTER = re.compile(r"^(\w+)(?:\W+\1\b)+(?=\W*$)", re.IGNORECASE)
_DOUBLED_COMMA = re.compile(r",{2,}")


class Moonshine:
    """Keeps nothing between phrases, so threads can share it."""

    def __init__(self, store: ModelStore) -> None:
        decoder = store.file(REPO, "onnx/decoder_model_merged_quantized.onnx")
        self._encoder = load_graph(store.file(REPO, "onnx/encoder_model_quantized.onnx"))
        self._decoder = load_graph(store.prepared(decoder, quantise_output_layer) / "decoder.onnx")
        self._tokenizer = Tokenizer.from_file(str(store.file(REPO, "tokenizer.json"))).compile()
        self._caches = [out.name.replace("present", "past_key_values") for out in self._decoder.get_outputs()[1:]]
        ids = self._tokenizer.get_vocab()
        self._full_stops = [ids[mark] for mark in ".?!"]

    def recognise(self, speech: Samples, vocabulary: Vocabulary, abandoned: Event) -> Recognition:
        if abandoned.is_set():
            return NOTHING
        speech = np.pad(_from_first_sound(speech), (0, LEAD_OUT))
        brief = len(speech) < BRIEF
        (encoded,) = self._encoder.run(None, {"input_values": np.pad(speech, (0, max(0, BRIEF - len(speech))))[None]})
        draft, last_word = self._write(encoded, most_tokens(speech), abandoned)
        if abandoned.is_set():
            return NOTHING
        text = vocabulary.steered(draft, functools.partial(self._likelihoods, encoded))
        if len(draft.tokens) == most_tokens(speech):
            text = without_loop(text)
        text = _DOUBLED_COMMA.sub(",", _STUTTER.sub(r"\1", text) if brief else text)
        ending = np.concatenate([_last_sounds(encoded, len(speech)), last_word])
        return Recognition(text, draft.sentence_end, ending)

    def _write(self, encoded: Scores, limit: int, abandoned: Event) -> tuple[Draft, Scores]:
        """Also gives the decoder's state at the last word."""
        draft = Draft(self._tokenizer.decode, self._full_stops)
        past = dict.fromkeys(self._caches, EMPTY_CACHE)
        token, last_word = START, np.zeros(len(ENDING_LAYERS) * encoded.shape[-1], np.float32)
        for step in range(limit):
            if abandoned.is_set():
                break
            feed = {"input_ids": [[token]], "encoder_hidden_states": encoded, "use_cache_branch": [step > 0]}
            logits, *present = self._decoder.run(None, feed | past)
            choices = log_chances(logits[0, -1])
            draft.weigh(choices)
            if draft.after_word:
                values = (present[self._caches.index(f"past_key_values.{n}.decoder.value")] for n in ENDING_LAYERS)
                last_word = np.concatenate([value[0, :, -1].ravel() for value in values])
            token = _first_token(choices) if step == 0 else int(choices.argmax())
            if token == END:
                break
            draft.add(token, float(choices[token]))
            for name, cache in zip(self._caches, present, strict=True):
                if step == 0 or ".decoder." in name:
                    past[name] = cache
        return draft, last_word

    def _likelihoods(self, encoded: Scores, texts: list[str]) -> list[float]:
        rows = [list(self._tokenizer.encode(text, add_special_tokens=False).ids) for text in texts]
        width = max(map(len, rows))
        # Only the branch without a cache hides later tokens from earlier ones.
        feed = {
            "input_ids": [[START, *row[:-1], *[END] * (width - len(row))] for row in rows],
            "encoder_hidden_states": encoded.repeat(len(rows), axis=0),
            "use_cache_branch": [False],
        }
        (logits,) = self._decoder.run(["logits"], feed | dict.fromkeys(self._caches, EMPTY_CACHE))
        shared = next((at for at, column in enumerate(zip(*rows, strict=False)) if len(set(column)) > 1), 0)
        return [
            float(log_chances(scores[shared : len(row)])[range(len(row) - shared), row[shared:]].sum())
            for scores, row in zip(logits, rows, strict=True)
        ]


def _last_sounds(encoded: Scores, samples: int) -> Scores:
    backwards = encoded[0, : max(1, samples // ENCODED_FRAME - 1)][::-1]
    return np.concatenate([backwards[min(near, len(backwards) - 1) : far].mean(axis=0) for near, far in ENDING_SPANS])


def _first_token(choices: Scores) -> int:
    """A little leading silence tempts the model to say nothing at all, so a likely word beats the end."""
    second, best = np.argpartition(choices, (-2, -1))[-2:]
    return int(second if best == END and second != YOU and choices[second] > FAINTEST_START else best)


def _from_first_sound(speech: Samples) -> Samples:
    """After a long quiet start, the model takes a short phrase for silence."""
    loudness = np.pad(speech, (0, FRAME - len(speech) % FRAME)).reshape(-1, FRAME).std(axis=1)
    first_sound = int(np.argmax(loudness >= loudness.max() / 30)) * FRAME
    return speech[max(0, first_sound - LEAD_IN) :]
