"""Turns Whisper's published weights into a CTranslate2 model, without PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

# What the conversion reads from the folder of the weights.
TOKENIZER, DECODING = "tokenizer.json", "generation_config.json"
HEAD_WIDTH = 64


def convert_whisper(source: Path, folder: Path) -> None:
    from ctranslate2.specs import WhisperSpec

    weights = {name.removeprefix("model."): array.astype(np.float32) for name, array in load_file(source).items()}
    token_count, width = weights["decoder.embed_tokens.weight"].shape
    depth = sum(name.startswith("encoder.") and name.endswith("fc1.weight") for name in weights)
    spec = WhisperSpec(depth, width // HEAD_WIDTH, depth, width // HEAD_WIDTH)

    def fill(layer: Any, *names: str) -> None:
        """Several names are stacked into one layer. Attention keys are published without a bias."""
        layer.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        layer.bias = np.concatenate([weights.get(f"{name}.bias", np.zeros(width, np.float32)) for name in names])

    def fill_norm(norm: Any, name: str) -> None:
        norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def fill_attention(attention: Any, name: str, *stacks: list[str]) -> None:
        fill_norm(attention.layer_norm, f"{name}_layer_norm")
        for linear, stack in zip(attention.linear, stacks, strict=True):
            fill(linear, *(f"{name}.{part}_proj" for part in stack))

    fill(spec.encoder.conv1, "encoder.conv1")
    fill(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]
    for side, half in ("encoder", spec.encoder), ("decoder", spec.decoder):
        half.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        fill_norm(half.layer_norm, f"{side}.layer_norm")
        for index, layer in enumerate(half.layer):
            name = f"{side}.layers.{index}"
            fill_attention(layer.self_attention, f"{name}.self_attn", ["q", "k", "v"], ["out"])
            if side == "decoder":
                fill_attention(layer.attention, f"{name}.encoder_attn", ["q"], ["k", "v"], ["out"])
            fill_norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            fill(layer.ffn.linear_0, f"{name}.fc1")
            fill(layer.ffn.linear_1, f"{name}.fc2")

    tokenizer = Tokenizer.from_file(str(source.with_name(TOKENIZER))).compile()
    spec.register_vocabulary([tokenizer.id_to_token(token) for token in range(token_count)])
    decoding = json.loads(source.with_name(DECODING).read_bytes())
    spec.config.suppress_ids = decoding["suppress_tokens"]
    spec.config.suppress_ids_begin = decoding["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(decoding["lang_to_id"].values())
    spec.config.alignment_heads = decoding["alignment_heads"]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))
