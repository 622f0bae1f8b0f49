"""English recognition with Moonshine, whose cost follows the length of the speech."""

from threading import Event

import numpy as np
from tokenizers import Tokenizer

from calls.speech.audio import MODEL_RATE_HZ, Samples
from calls.speech.graphs import quantise_output_layer
from calls.speech.interfaces import Recognition
from calls.speech.store import ModelStore, load_graph
from calls.speech.vocabulary import Vocabulary

REPO = "onnx-community/moonshine-base-ONNX"
START, END = 1, 2
EMPTY_CACHE = np.zeros((0, 8, 1, 52), np.float32)
SHORTEST_INPUT = MODEL_RATE_HZ // 10
TOKENS_PER_S = 6.5  # with six to spare; more than this is the model looping


class Moonshine:
    def __init__(self, store: ModelStore) -> None:
        decoder = store.file(REPO, "onnx/decoder_model_merged_quantized.onnx")
        self._encoder = load_graph(store.file(REPO, "onnx/encoder_model_quantized.onnx"))
        self._decoder = load_graph(store.prepared(decoder, quantise_output_layer) / "decoder.onnx")
        self._tokenizer = Tokenizer.from_file(str(store.file(REPO, "tokenizer.json"))).compile()
        self._caches = [out.name.replace("present", "past_key_values") for out in self._decoder.get_outputs()[1:]]
        self._full_stops = [self._tokenizer.token_to_id(mark) for mark in ".?!"]

    def recognise(self, speech: Samples, vocabulary: Vocabulary, abandoned: Event) -> Recognition:
        speech = np.pad(speech, (0, max(0, SHORTEST_INPUT - len(speech))))
        (encoded,) = self._encoder.run(None, {"input_values": speech[None]})
        past = dict.fromkeys(self._caches, EMPTY_CACHE)
        tokens = [START]
        sentence_end, after_word = 0.0, False
        for step in range(int(len(speech) / MODEL_RATE_HZ * TOKENS_PER_S) + 6):
            feed = {"input_ids": [tokens[-1:]], "encoder_hidden_states": encoded, "use_cache_branch": [step > 0]}
            logits, *present = self._decoder.run(None, feed | past)
            scores = logits[0, -1]
            if step == 0:
                scores[END] = -np.inf  # a little leading silence tempts it to say nothing at all
            if after_word:
                odds = np.exp(scores - scores.max())
                sentence_end = float(odds[self._full_stops].sum() / odds.sum())
            if (token := int(scores.argmax())) == END or abandoned.is_set():
                break
            tokens.append(token)
            after_word = any(map(str.isalnum, self._tokenizer.decode([token])))
            for name, cache in zip(self._caches, present, strict=True):
                if step == 0 or ".decoder." in name:
                    past[name] = cache
        text = self._tokenizer.decode(tokens).strip()
        return Recognition(text, sentence_end)
