"""Quantises an ONNX file with ONNX Runtime, as docs/models.md shows."""

import logging
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx


def decoding_nodes(graph: onnx.GraphProto) -> list[str]:
    """Those after the last layers. One scale cannot serve both boxes and scores."""
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    feeds_layer: set[str] = set()
    names = []
    for node in reversed(graph.node):
        is_layer = node.op_type in ("Conv", "Gemm", "MatMul")
        sums_bins = is_layer and shapes.get(node.input[1], [0])[0] == 1
        if (is_layer and not sums_bins) or feeds_layer.intersection(node.output):
            feeds_layer.update(node.input)
        else:
            names.append(node.name)
    return names


def quantize(source: Path, target: Path, form: str, pictures: Iterable[np.ndarray]) -> None:
    """`form` is qdq, qlinear or dynamic. Each picture is one input of the model."""
    from onnxruntime import quantization as ort

    logging.disable(logging.WARNING)  # It advises steps that do not change the result.
    if form == "dynamic":
        ort.quantize_dynamic(source, target, weight_type=ort.QuantType.QUInt8)
        return
    model = onnx.load(source)
    if model.opset_import[0].version < 13:  # The first with a scale for each channel.
        model = onnx.version_converter.convert_version(model, 13)
    feeds = ({model.graph.input[0].name: picture} for picture in pictures)
    ort.quantize_static(
        model,
        target,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        quant_format=ort.QuantFormat.QDQ if form == "qdq" else ort.QuantFormat.QOperator,
        per_channel=True,
        activation_type=ort.QuantType.QUInt8,
        nodes_to_exclude=decoding_nodes(model.graph),
    )
