"""Turns the checkpoint in Resemblyzer's wheel into an ONNX graph, without PyTorch."""

import io
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from calls.speech.audio import Samples

BANDS, WIDTH, LAYERS = 40, 256, 3


class _View(NamedTuple):
    storage: str
    offset: int
    shape: tuple[int, ...]


class _Checkpoint(pickle.Unpickler):
    """Builds only dictionaries and views, so the file can run no code."""

    def find_class(self, module: str, name: str) -> Any:
        return {"OrderedDict": OrderedDict, "FloatStorage": None, "_rebuild_tensor_v2": lambda *v: _View(*v[:3])}[name]

    def persistent_load(self, storage: Any) -> Any:
        return storage[2]


def _tensors(file: io.BytesIO) -> dict[str, Samples]:
    """The file is five pickles, and then each storage after its length."""
    *_, checkpoint, keys = (_Checkpoint(file).load() for _ in range(5))
    storages = {key: np.frombuffer(file.read(4 * int.from_bytes(file.read(8), "little")), "<f4") for key in keys}
    views: dict[str, _View] = checkpoint["model_state"]
    return {name: storages[key][at : at + np.prod(shape)].reshape(shape) for name, (key, at, shape) in views.items()}


def convert_speaker_encoder(wheel: Path, folder: Path) -> None:
    import onnx
    from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

    with zipfile.ZipFile(wheel) as files:
        tensors = _tensors(io.BytesIO(files.read("resemblyzer/pretrained.pt")))

    def gates(name: str) -> Samples:
        into, forget, cell, out = np.split(tensors[f"lstm.{name}"], 4)
        return np.concatenate([into, out, forget, cell])[None]  # the order that ONNX wants

    constants: dict[str, Any] = {"one": np.array([1]), "w": tensors["linear.weight"].T, "b": tensors["linear.bias"]}
    nodes = []
    for n in range(LAYERS):
        biases = np.hstack([gates(f"bias_ih_l{n}"), gates(f"bias_hh_l{n}")])
        constants |= {f"w{n}": gates(f"weight_ih_l{n}"), f"r{n}": gates(f"weight_hh_l{n}"), f"b{n}": biases}
        nodes += [
            make_node("LSTM", [f"x{n}", f"w{n}", f"r{n}", f"b{n}"], [f"y{n}", f"last{n}"], hidden_size=WIDTH),
            make_node("Squeeze", [f"y{n}", "one"], [f"x{n + 1}"]),
        ]
    nodes += [
        make_node("MatMul", [f"last{LAYERS - 1}", "w"], ["product"]),
        make_node("Add", ["product", "b"], ["sum"]),
        make_node("Relu", ["sum"], ["embedding"]),
    ]
    graph = make_graph(
        nodes,
        "speaker encoder",
        [make_tensor_value_info("x0", onnx.TensorProto.FLOAT, [None, 1, BANDS])],
        [make_tensor_value_info("embedding", onnx.TensorProto.FLOAT, [1, 1, WIDTH])],
        [onnx.numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    onnx.save(make_model(graph, opset_imports=[make_opsetid("", 17)], ir_version=8), folder / "encoder.onnx")
