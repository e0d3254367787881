"""DETR's layers as an ONNX graph, with the inputs and outputs of a Hugging Face export."""

import math
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Weights = dict[str, NDArray[Any]]

OPSET = 17
BACKBONE = "model.backbone.conv_encoder.model"
BACKBONE_STRIDE = 32
BLOCKS_PER_STAGE = (3, 4, 6, 3)


class Graph:
    """Collects nodes. A layer's `name` is the prefix of its weights in the checkpoint."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output or name], name, **attributes))
        return output or name

    def constant(self, value: NDArray[Any], name: str = "") -> str:
        name = name or f"constant_{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(value, name))
        return name

    def parameters(self, name: str, *parts: str) -> list[str]:
        return [self.constant(self.weights[f"{name}.{part}"], f"{name}.{part}") for part in parts]

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.constant(np.array(shape, np.int64)))

    def conv_norm(self, x: str, conv: str, norm: str, stride: int = 1) -> str:
        size = self.weights[f"{conv}.weight"].shape[-1]
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        x = self.node("Conv", x, *self.parameters(conv, "weight"), output="", **window)
        statistics = self.parameters(norm, "weight", "bias", "running_mean", "running_var")
        return self.node("BatchNormalization", x, *statistics)

    def linear(self, x: str, name: str, output: str = "") -> str:
        matrix = self.constant(self.weights[f"{name}.weight"].T, f"{name}.weight")
        product = self.node("MatMul", x, matrix)
        return self.node("Add", product, *self.parameters(name, "bias"), output=output)

    def layer_norm(self, x: str, name: str) -> str:
        return self.node("LayerNormalization", x, *self.parameters(name, "weight", "bias"), axis=-1)


def bottleneck(graph: Graph, x: str, name: str, stride: int) -> str:
    y = graph.node("Relu", graph.conv_norm(x, f"{name}.conv1", f"{name}.bn1"))
    y = graph.node("Relu", graph.conv_norm(y, f"{name}.conv2", f"{name}.bn2", stride))
    y = graph.conv_norm(y, f"{name}.conv3", f"{name}.bn3")
    if f"{name}.downsample.0.weight" in graph.weights:
        x = graph.conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return graph.node("Relu", graph.node("Add", y, x))


def resnet(graph: Graph, x: str) -> str:
    x = graph.node("Relu", graph.conv_norm(x, f"{BACKBONE}.conv1", f"{BACKBONE}.bn1", stride=2))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate(BLOCKS_PER_STAGE, start=1):
        for block in range(blocks):
            stride = 2 if stage > 1 and block == 0 else 1
            x = bottleneck(graph, x, f"{BACKBONE}.layer{stage}.{block}", stride)
    return x


def sine_positions(rows: int, columns: int, channels: int) -> NDArray[Any]:
    """[1, rows x columns, channels]: waves along y in the first half, along x in the second."""
    half = channels // 2
    wavelengths = 10000 ** (np.arange(0, half, 2) / half)

    def waves(count: int) -> NDArray[Any]:
        angles = np.arange(1, count + 1)[:, None] / count * 2 * np.pi / wavelengths
        return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(count, half)

    halves = [np.repeat(waves(rows), columns, axis=0), np.tile(waves(columns), (rows, 1))]
    return np.concatenate(halves, axis=1)[None].astype(np.float32)


class Transformer:
    """Values are [1, tokens, channels]. Positions are added to queries and keys, not to values."""

    def __init__(self, graph: Graph, channels: int, heads: int) -> None:
        self.graph = graph
        self.channels = channels
        self.heads = heads

    def split_heads(self, x: str, order: list[int]) -> str:
        x = self.graph.reshape(x, 1, -1, self.heads, self.channels // self.heads)
        return self.graph.node("Transpose", x, perm=order)

    def attend(self, x: str, name: str, query: str, key: str, value: str) -> str:
        graph = self.graph
        scale = graph.constant(np.array((self.channels // self.heads) ** -0.5, np.float32))
        query = graph.node("Mul", graph.linear(query, f"{name}.q_proj"), scale)
        query = self.split_heads(query, [0, 2, 1, 3])
        key = self.split_heads(graph.linear(key, f"{name}.k_proj"), [0, 2, 3, 1])
        value = self.split_heads(graph.linear(value, f"{name}.v_proj"), [0, 2, 1, 3])
        attention = graph.node("Softmax", graph.node("MatMul", query, key), axis=-1)
        y = graph.node("Transpose", graph.node("MatMul", attention, value), perm=[0, 2, 1, 3])
        y = graph.linear(graph.reshape(y, 1, -1, self.channels), f"{name}.out_proj")
        return graph.layer_norm(graph.node("Add", x, y), f"{name}_layer_norm")

    def attend_to_self(self, x: str, name: str, positions: str) -> str:
        placed = self.graph.node("Add", x, positions)
        return self.attend(x, f"{name}.self_attn", placed, placed, x)

    def feed_forward(self, x: str, name: str) -> str:
        graph = self.graph
        y = graph.linear(graph.node("Relu", graph.linear(x, f"{name}.fc1")), f"{name}.fc2")
        return graph.layer_norm(graph.node("Add", x, y), f"{name}.final_layer_norm")

    def encode(self, x: str, positions: str, layers: int) -> str:
        for layer in range(layers):
            name = f"model.encoder.layers.{layer}"
            x = self.feed_forward(self.attend_to_self(x, name, positions), name)
        return x

    def decode(self, memory: str, positions: str, layers: int) -> str:
        graph = self.graph
        embeddings = graph.weights["model.query_position_embeddings.weight"][None]
        queries = graph.constant(embeddings)
        keys = graph.node("Add", memory, positions)
        x = graph.constant(np.zeros_like(embeddings))
        for layer in range(layers):
            name = f"model.decoder.layers.{layer}"
            x = self.attend_to_self(x, name, queries)
            x = self.attend(x, f"{name}.encoder_attn", graph.node("Add", x, queries), keys, memory)
            x = self.feed_forward(x, name)
        return graph.layer_norm(x, "model.decoder.layernorm")


def predict(graph: Graph, x: str) -> None:
    graph.linear(x, "class_labels_classifier", output="logits")
    for layer in range(2):
        x = graph.node("Relu", graph.linear(x, f"bbox_predictor.layers.{layer}"))
    graph.node("Sigmoid", graph.linear(x, "bbox_predictor.layers.2"), output="pred_boxes")


def export_detr(
    weights: Weights, config: dict[str, Any], height: int, width: int
) -> onnx.ModelProto:
    graph = Graph(weights)
    channels = config["d_model"]
    rows, columns = (math.ceil(size / BACKBONE_STRIDE) for size in (height, width))

    x = resnet(graph, "pixel_values")
    projection = graph.parameters("model.input_projection", "weight", "bias")
    x = graph.node("Conv", x, *projection, kernel_shape=[1, 1])
    x = graph.node("Transpose", graph.reshape(x, 1, channels, -1), perm=[0, 2, 1])
    positions = graph.constant(sine_positions(rows, columns, channels))
    transformer = Transformer(graph, channels, config["encoder_attention_heads"])
    x = transformer.encode(x, positions, config["encoder_layers"])
    predict(graph, transformer.decode(x, positions, config["decoder_layers"]))

    def floats(name: str, *shape: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    queries = config["num_queries"]
    scores = len(weights["class_labels_classifier.bias"])  # The last is "no object".
    inputs = [floats("pixel_values", 1, 3, height, width)]
    outputs = [floats("logits", 1, queries, scores), floats("pred_boxes", 1, queries, 4)]
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "detr", inputs, outputs, graph.initializers),
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    names = {index: config["id2label"].get(str(index), "N/A") for index in range(scores - 1)}
    helper.set_model_props(model, {"names": str(names)})
    onnx.checker.check_model(model, full_check=True)
    return model
