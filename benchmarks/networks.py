"""Writes stock architectures with seeded random weights as ONNX files, for timing.

Usage: networks.py FOLDER [NAME...]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Builder:
    """Adds ONNX nodes, and remembers how many channels each value has."""

    def __init__(self, side: int) -> None:
        self.side = side
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.channels = {"images": 3}
        self.random = np.random.default_rng(1)

    def constant(self, values: np.ndarray) -> str:
        self.weights.append(numpy_helper.from_array(values, f"weights{len(self.weights)}"))
        return str(self.weights[-1].name)

    def noise(self, shape: tuple[int, ...], deviation: float) -> str:
        return self.constant(self.random.normal(0, deviation, shape).astype(np.float32))

    def node(self, kind: str, inputs: list[str], channels: int = 0, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        self.channels[name] = channels or self.channels[inputs[0]]
        return name

    def conv(self, x: str, channels: int, size: int = 1, stride: int = 1, gain: float = 1.4) -> str:
        shape = (channels, self.channels[x], size, size)
        weights = self.noise(shape, gain / np.sqrt(np.prod(shape[1:])))
        inputs = [x, weights, self.noise((channels,), 0.1)]
        return self.node("Conv", inputs, channels, strides=[stride] * 2, pads=[size // 2] * 4)

    def concat(self, parts: list[str]) -> str:
        return self.node("Concat", parts, sum(self.channels[part] for part in parts), axis=1)

    def slice(self, x: str, axis: int, start: int, count: int) -> str:
        bounds = [self.constant(np.array([value])) for value in (start, start + count, axis)]
        return self.node("Slice", [x, *bounds], count)

    def max_pool(self, x: str, size: int, stride: int) -> str:
        pads = [size // 2] * 4
        return self.node("MaxPool", [x], kernel_shape=[size] * 2, strides=[stride] * 2, pads=pads)

    def model(self, outputs: list[str], opset: int = 13) -> onnx.ModelProto:
        real = onnx.TensorProto.FLOAT
        picture = helper.make_tensor_value_info("images", real, [1, 3, self.side, self.side])
        results = [helper.make_tensor_value_info(name, real, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "network", [picture], results, self.weights)
        opsets = [helper.make_opsetid("", opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def resnet50() -> onnx.ModelProto:
    net = Builder(224)

    def relu_conv(x: str, channels: int, size: int, stride: int = 1) -> str:
        return net.node("Relu", [net.conv(x, channels, size, stride)])

    x = net.max_pool(relu_conv("images", 64, 7, 2), 3, 2)
    for stage, blocks in enumerate([3, 4, 6, 3]):
        width = 64 << stage
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            shortcut = net.conv(x, 4 * width, 1, stride, gain=1) if block == 0 else x
            x = relu_conv(relu_conv(x, width, 1), width, 3, stride)
            x = net.node("Relu", [net.node("Add", [net.conv(x, 4 * width, gain=0.4), shortcut])])
    x = net.node("Flatten", [net.node("GlobalAveragePool", [x])])
    classifier = [x, net.noise((1000, 2048), 0.02), net.noise((1000,), 0.1)]
    return net.model([net.node("Gemm", classifier, transB=1)])


def yolov8(width: int) -> onnx.ModelProto:
    """YOLOv8n (width 16) or YOLOv8s (32) up to its head's last convolutions."""
    net = Builder(640)

    def unit(x: str, channels: int, size: int = 1, stride: int = 1) -> str:
        y = net.conv(x, channels, size, stride)
        return net.node("Mul", [y, net.node("Sigmoid", [y])])

    def split_block(x: str, channels: int, repeats: int = 1, shortcut: bool = False) -> str:
        half = channels // 2
        whole = unit(x, channels)
        parts = [net.slice(whole, 1, start, half) for start in (0, half)]
        for _ in range(repeats):
            y = unit(unit(parts[-1], half, 3), half, 3)
            parts.append(net.node("Add", [parts[-1], y]) if shortcut else y)
        return unit(net.concat(parts), channels)

    def enlarge(x: str) -> str:
        scales = net.constant(np.array([1, 1, 2, 2], np.float32))
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return net.node("Resize", [x, "", scales], 0, **modes)

    levels = [unit("images", width, 3, 2)]
    for level, repeats in enumerate([1, 2, 2, 1], start=1):
        levels.append(
            split_block(unit(levels[-1], width << level, 3, 2), width << level, repeats, True)
        )
    pools = [unit(levels[4], 8 * width)]
    for _ in range(3):
        pools.append(net.max_pool(pools[-1], 5, 1))
    top = unit(net.concat(pools), 16 * width)
    middle = split_block(net.concat([enlarge(top), levels[3]]), 8 * width)
    features = [split_block(net.concat([enlarge(middle), levels[2]]), 4 * width)]
    for skip in (middle, top):
        smaller = unit(features[-1], net.channels[features[-1]], 3, 2)
        features.append(split_block(net.concat([smaller, skip]), net.channels[skip]))

    def branch(x: str, hidden: int, channels: int) -> str:
        return net.conv(unit(unit(x, hidden, 3), hidden, 3), channels)

    return net.model(
        [net.concat([branch(x, 64, 64), branch(x, max(4 * width, 80), 80)]) for x in features]
    )


def vit_b16() -> onnx.ModelProto:
    net = Builder(224)
    width, heads, tokens = 768, 12, 197

    def reshape(x: str, *shape: int) -> str:
        return net.node("Reshape", [x, net.constant(np.array(shape))], width)

    def linear(x: str, channels: int) -> str:
        weights = net.noise((net.channels[x], channels), 1 / np.sqrt(net.channels[x]))
        product = net.node("MatMul", [x, weights], channels)
        return net.node("Add", [product, net.noise((channels,), 0.1)])

    def normalize(x: str) -> str:
        scale = net.constant(net.random.uniform(0.5, 1.5, width).astype(np.float32))
        return net.node("LayerNormalization", [x, scale, net.noise((width,), 0.1)])

    def attend(x: str) -> str:
        projected = linear(x, 3 * width)
        parts = []
        for number, order in enumerate([[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]]):
            part = reshape(net.slice(projected, 2, number * width, width), 1, tokens, heads, -1)
            parts.append(net.node("Transpose", [part], perm=order))
        scale = net.constant(np.array((width / heads) ** -0.5, np.float32))
        shares = net.node("Softmax", [net.node("Mul", [net.node("MatMul", parts[:2]), scale])])
        mixed = net.node("Transpose", [net.node("MatMul", [shares, parts[2]])], perm=[0, 2, 1, 3])
        return linear(reshape(mixed, 1, tokens, width), width)

    embedding = ["images", net.noise((width, 3, 16, 16), 0.04), net.noise((width,), 0.1)]
    x = reshape(net.node("Conv", embedding, width, strides=[16, 16]), 1, width, -1)
    x = net.node("Transpose", [x], perm=[0, 2, 1])
    x = net.node("Concat", [net.noise((1, 1, width), 1), x], width, axis=1)
    x = net.node("Add", [x, net.noise((1, tokens, width), 0.5)])
    for _ in range(12):
        x = net.node("Add", [x, attend(normalize(x))])
        x = net.node("Add", [x, linear(net.node("Gelu", [linear(normalize(x), 4 * width)]), width)])
    return net.model([linear(reshape(net.slice(normalize(x), 1, 0, 1), 1, width), 1000)], 20)


NETWORKS: dict[str, Callable[[], onnx.ModelProto]] = {
    "yolov8n": lambda: yolov8(16),
    "yolov8s": lambda: yolov8(32),
    "resnet50": resnet50,
    "vit_b16": vit_b16,
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or NETWORKS:
        onnx.save(NETWORKS[name](), folder / f"{name}.onnx")
