"""Runs an ONNX model or a module in PyTorch: FP16, channels-last, replayed as a CUDA graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch.nn import functional

Attributes = dict[str, Any]
Function = Callable[[torch.Tensor], list[torch.Tensor]]
Step = tuple[str, Attributes, list[str], str]  # The operator, its inputs and its output.


def slice_tensor(x: torch.Tensor, *bounds: list[int]) -> torch.Tensor:
    starts, ends, axes = bounds[:3]
    steps = bounds[3] if len(bounds) > 3 else [1] * len(starts)
    index = [slice(None)] * x.dim()
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        index[axis] = slice(start, min(end, x.shape[axis]), step)
    return x[tuple(index)]


def convolve(attributes: Attributes, *tensors: torch.Tensor) -> torch.Tensor:
    return functional.conv2d(
        *tensors,
        stride=attributes.get("strides", 1),
        padding=attributes.get("pads", [0, 0])[:2],
        dilation=attributes.get("dilations", 1),
        groups=attributes.get("group", 1),
    )


def concatenate(attributes: Attributes, *parts: torch.Tensor) -> torch.Tensor:
    batch = max(part.shape[0] for part in parts)  # A constant part has one sample.
    return torch.cat([part.expand(batch, *part.shape[1:]) for part in parts], attributes["axis"])


OPERATORS: dict[str, Callable[..., torch.Tensor]] = {
    "Add": lambda _, a, b: a + b,
    "Attention": lambda attributes, queries, keys, values: functional.scaled_dot_product_attention(
        queries, keys.mT, values, scale=attributes["scale"]
    ),
    "Concat": concatenate,
    "Conv": convolve,
    "Flatten": lambda _, x: x.flatten(1),
    "Gelu": lambda _, x: functional.gelu(x),
    "Gemm": lambda _, x, weights, bias: functional.linear(x, weights, bias),
    "GlobalAveragePool": lambda _, x: x.mean((2, 3), keepdim=True),
    "LayerNormalization": lambda _, x, *affine: functional.layer_norm(x, x.shape[-1:], *affine),
    "MaxPool": lambda attributes, x: functional.max_pool2d(
        x, attributes["kernel_shape"], attributes["strides"], attributes["pads"][:2]
    ),
    "Mul": lambda _, a, b: a * b,
    "Relu": lambda _, x: functional.relu(x),
    "Reshape": lambda _, x, shape: x.reshape(x.shape[0], *shape[1:]),
    "Resize": lambda _, x, _roi, scales: functional.interpolate(x, scale_factor=scales[2:]),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "SiLU": lambda _, x: functional.silu(x),
    "Slice": lambda _, x, *bounds: slice_tensor(x, *bounds),
    "Transpose": lambda attributes, x: x.permute(attributes["perm"]),
}


def to_device(array: np.ndarray) -> torch.Tensor:
    tensor = torch.tensor(array).cuda().half()
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.dim() == 4 else tensor


def join_last_steps(steps: list[Step], constants: dict[str, Any]) -> None:
    """Puts back the single calls that a PyTorch model would make, and an export splits up."""
    match steps[-4:]:
        case [*_, ("Sigmoid", _, [x], gate), ("Mul", _, factors, output)] if factors == [x, gate]:
            steps[-2:] = [("SiLU", {}, [x], output)]
        case [*_, ("MatMul", _, [x, weights], product), ("Add", _, [first, bias], output)] if (
            first == product
        ):
            constants[weights] = constants[weights].T.contiguous()
            steps[-2:] = [("Gemm", {}, [x, weights, bias], output)]
        case [
            ("MatMul", _, [queries, keys], _),
            ("Mul", _, [_, scale], _),
            ("Softmax", _, _, _),
            ("MatMul", _, [_, values], output),
        ]:
            attributes = {"scale": float(constants[scale])}
            steps[-4:] = [("Attention", attributes, [queries, keys, values], output)]


def as_function(model: onnx.ModelProto) -> Function:
    graph = model.graph
    settings = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
    constants: dict[str, Any] = {"": None}
    for tensor in graph.initializer:
        array = numpy_helper.to_array(tensor)
        is_setting = array.dtype.kind == "i" or tensor.name in settings
        constants[tensor.name] = array.tolist() if is_setting else to_device(array)

    steps: list[Step] = []
    for node in graph.node:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        steps.append((node.op_type, attributes, list(node.input), node.output[0]))
        join_last_steps(steps, constants)
    picture = graph.input[0].name
    outputs = [output.name for output in graph.output]

    def run(x: torch.Tensor) -> list[torch.Tensor]:
        values = {**constants, picture: x}
        for kind, attributes, inputs, output in steps:
            values[output] = OPERATORS[kind](attributes, *[values[name] for name in inputs])
        return [values[name] for name in outputs]

    return run


def on_device(module: torch.nn.Module) -> Function:
    return module.cuda().half().to(memory_format=torch.channels_last)


def prepare(
    function: Function, pictures: np.ndarray, compiled: bool
) -> tuple[Callable[[], None], list[np.ndarray]]:
    """Gives a function that runs one batch to its end, and that batch's outputs."""
    torch.backends.cudnn.benchmark = True
    run = torch.compile(function, dynamic=False) if compiled else function
    x = to_device(pictures)
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        function(x)  # Some modules build tables in their first call.
        for _ in range(3):
            run(x)
        with torch.cuda.graph(graph):
            outputs = run(x)

    def replay(_keep_alive: object = (run, x)) -> None:
        graph.replay()
        torch.cuda.synchronize()

    replay()
    return replay, [output.float().cpu().numpy() for output in outputs]
