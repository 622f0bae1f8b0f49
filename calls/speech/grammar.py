"""Whether English words make a whole sentence, by DistilGPT2's chance that a full stop comes next."""

from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from calls.speech.store import ModelStore, load_graph

REPO = "distilbert/distilgpt2"
LAYERS, HEADS, WIDTH = 6, 12, 768
BLOCK = 64  # weights that share a scale
LAST_TOKENS = 16  # the cost follows this
LAST_CHARACTERS = 200
STOPS = (".", "?", "!", '."', '?"', '!"')


class Grammar:
    def __init__(self, store: ModelStore) -> None:
        folder = store.prepared(store.file(REPO, "model.safetensors"), gpt2_in_8_bits)
        self._model = load_graph(folder / "model.onnx")
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")  # only the rows in use take memory
        self._tokenizer = Tokenizer.from_file(str(store.file(REPO, "tokenizer.json"))).compile()
        self._stops = [self._tokenizer.token_to_id(stop) for stop in STOPS]

    def chance_of_stop(self, text: str) -> float:
        # The opening quote makes the model expect speech rather than a headline.
        quoted = '\n"' + text[-LAST_CHARACTERS:].rstrip(".?!,-… ")
        tokens = list(self._tokenizer.encode(quoted).ids)[-LAST_TOKENS:]
        feed = {"words": self._embeddings[tokens][None].astype(np.float32), "places": np.arange(len(tokens))}
        scores = self._model.run(None, feed)[0].ravel()
        odds = np.exp(scores - scores.max())
        return float(odds[self._stops].sum() / odds.sum())


def gpt2_in_8_bits(source: Path, folder: Path) -> None:
    """The hub holds only the weights, so the graph is written here. It scores the next token alone."""
    import onnx  # only the process that prepares a model needs these
    from safetensors.numpy import load_file

    weights = {name.removeprefix("transformer."): value for name, value in load_file(source).items()}
    constants = {"positions": weights["wpe.weight"][:LAST_TOKENS], "last": np.array([-1])}

    def norm(name: str, of: str) -> str:
        key = name.replace(".", "_")
        constants.update({f"{key}_gain": weights[f"{name}.weight"], f"{key}_bias": weights[f"{name}.bias"]})
        return f"LayerNormalization({of}, {key}_gain, {key}_bias)"

    def product(key: str, rows: np.ndarray, of: str) -> str:
        blocks = rows.reshape(len(rows), -1, BLOCK)
        scales = np.abs(blocks).max(axis=2, keepdims=True) / 127
        constants.update({key: (np.rint(blocks / scales) + 128).astype(np.uint8), f"{key}_scales": scales.ravel()})
        shape = f"N={len(rows)}, K={rows.shape[1]}, bits=8, block_size={BLOCK}, accuracy_level=4"
        return f"com.microsoft.MatMulNBits<{shape}>({of}, {key}, {key}_scales)"

    def dense(name: str, of: str, into: str) -> str:
        key = name.replace(".", "_")
        constants[f"{key}_bias"] = weights[f"{name}.bias"]
        return f"{key}_out = {product(key, weights[f'{name}.weight'].T, of)} {into} = Add({key}_out, {key}_bias)"

    layers = "".join(
        f"""
        normed{n} = {norm(f"h.{n}.ln_1", f"x{n}")}
        {dense(f"h.{n}.attn.c_attn", f"normed{n}", f"qkv{n}")}
        q{n}, k{n}, v{n} = Split<axis=2, num_outputs=3>(qkv{n})
        heads{n} = com.microsoft.MultiHeadAttention<num_heads={HEADS}, unidirectional=1>(q{n}, k{n}, v{n})
        {dense(f"h.{n}.attn.c_proj", f"heads{n}", f"attended{n}")}
        middle{n} = Add(x{n}, attended{n})
        renormed{n} = {norm(f"h.{n}.ln_2", f"middle{n}")}
        {dense(f"h.{n}.mlp.c_fc", f"renormed{n}", f"wide{n}")}
        bent{n} = com.microsoft.FastGelu(wide{n})
        {dense(f"h.{n}.mlp.c_proj", f"bent{n}", f"narrow{n}")}
        x{n + 1} = Add(middle{n}, narrow{n})"""
        for n in range(LAYERS)
    )
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>
        gpt2 (float[1, N, {WIDTH}] words, int64[N] places) => (float[1, 1, V] scores) {{
            placed = Gather(positions, places)
            x0 = Add(words, placed)
            {layers}
            newest = Gather<axis=1>(x{LAYERS}, last)
            final = {norm("ln_f", "newest")}
            scores = {product("vocabulary", weights["wte.weight"], "final")}
        }}""")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in constants.items())
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights")
    np.save(folder / "embeddings.npy", weights["wte.weight"].astype(np.float16))
