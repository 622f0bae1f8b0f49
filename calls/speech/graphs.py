"""One-time rewrites of published ONNX graphs that make them answer sooner."""

from pathlib import Path


def quantise_output_layer(source: Path, folder: Path) -> None:
    """Moonshine's decoder turns its whole embedding table into floats at every step. Multiply in integers instead."""
    import onnx
    from onnx.helper import make_node

    model = onnx.load(source)
    table = "model.decoder.embed_tokens.weight_merged_0"
    (weights,) = (tensor for tensor in model.graph.initializer if tensor.name == f"{table}_quantized")
    model.graph.initializer.append(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights).T, "out_weights"))
    for branch in model.graph.node[0].attribute:
        (projection,) = (node for node in branch.g.node if "logits" in node.output)
        kept = [node for node in branch.g.node if node is not projection and "weight_transposed" not in node.output[0]]
        del branch.g.node[:]
        branch.g.node.extend(
            [
                *kept,
                make_node("DynamicQuantizeLinear", projection.input[:1], ["out_q", "out_scale", "out_zero"]),
                make_node("MatMulInteger", ["out_q", "out_weights", "out_zero", f"{table}_zero_point"], ["out_int"]),
                make_node("Cast", ["out_int"], ["out_float"], to=onnx.TensorProto.FLOAT),
                make_node("Mul", ["out_scale", f"{table}_scale"], ["out_factor"]),
                make_node("Mul", ["out_float", "out_factor"], ["logits"]),
            ]
        )
    onnx.save(model, folder / "decoder.onnx")


def split_in_three(source: Path, folder: Path) -> None:
    """Cut a Piper voice up, so that its two slow stages can run on the start of a clause before the rest."""
    import onnx

    model = onnx.load(source)
    inputs_of = {node.name: node.input for node in model.graph.node}
    made_by = {output: node for node in model.graph.node for output in node.output}
    (durations,) = (node.output[0] for node in model.graph.node if node.op_type == "Ceil")
    frames = inputs_of["/dec/conv_pre/Conv"][0]
    mask = made_by[frames].input[1]
    plan = next(
        node.input[0] for node in model.graph.node if node.name.startswith("/flow/") and node.op_type == "Slice"
    )
    model.graph.value_info.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, None, None])
        for name in (plan, mask, frames, durations)
    )
    stages = {
        "planner": (["input", "input_lengths", "scales"], [plan, durations]),
        "flow": ([plan, mask], [frames]),
        "vocoder": ([frames], ["output"]),
    }
    cutter = onnx.utils.Extractor(model)
    for name, (inputs, outputs) in stages.items():
        onnx.save(cutter.extract_model(inputs, outputs), folder / f"{name}.onnx")
