"""Tiny models and clips, made on the spot."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

import clnn

SIDE, CELL = 128, 32
RED, GREEN, BLUE = "0xffff0000", "0xff00ff00", "0xff0000ff"
RED_PICTURE = f"videotestsrc pattern=solid-color foreground-color={RED}"


def save_model(path: Path, graph: str, **weights: np.ndarray) -> Path:
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {graph}')
    for name, values in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    onnx.helper.set_model_props(model, {"names": "['red', 'green', 'blue']"})
    onnx.save(model, path)
    return path


def save_detector(path: Path) -> Path:
    """YOLOv8-seg's layout. An object is a cell with some pure colour, and its mask is that part."""
    columns, rows = np.meshgrid(*[np.arange(CELL / 2, SIDE, CELL)] * 2)
    sides = np.full(16, CELL)
    return save_model(
        path,
        """detector (float[1,3,128,128] images) => (float[1,39,16] rows, float[1,32,32,32] masks) {
            means = AveragePool<kernel_shape=[32,32], strides=[32,32]>(images)
            logits = Conv(means, purity, bias)
            scores = Sigmoid(logits)
            shape = Constant<value=int64[3] {1,3,16}>()
            flat = Reshape(scores, shape)
            rows = Concat<axis=1>(boxes, flat, mix)
            fine = AveragePool<kernel_shape=[4,4], strides=[4,4]>(images)
            masks = Conv(fine, brightness, half)
        }""",
        purity=(40 * np.eye(3) - 20).reshape(3, 3, 1, 1),
        bias=np.full(3, -3),
        boxes=np.stack([columns.ravel(), rows.ravel(), sides, sides])[None],
        mix=np.ones((1, 32, 16)),
        brightness=np.ones((32, 3, 1, 1)),
        half=np.full(32, -0.5),
    )


def save_color_model(path: Path, each_pixel: bool = False) -> Path:
    """Its three outputs are the red, green and blue of the picture, or of each pixel."""
    size, pool = ("16,16", "Identity") if each_pixel else ("1,1", "GlobalAveragePool")
    preset = "semantic" if each_pixel else "classifier"
    path.with_suffix(".clnn.json").write_text(json.dumps({"preset": preset}))
    return save_model(
        path,
        f"""colors (float[1,3,16,16] picture) => (float[1,3,{size}] output) {{
            pooled = {pool}(picture)
            output = Conv(pooled, same)
        }}""",
        same=np.eye(3).reshape(3, 3, 1, 1),
    )


def red_square(frames: int = 1, width: int = CELL) -> str:
    """Black frames, with red at the left of the cell at 32,64."""
    return (
        f"{RED_PICTURE} num-buffers={frames} ! video/x-raw,format=RGB,width={width},height={CELL}"
        f" ! videobox left=-32 right={width + 32 - SIDE} top=-64 bottom=-32"
        " ! video/x-raw,format=RGB"
    )


def moving_ball(color: str = RED, settings: str = "") -> str:
    return (
        f"videotestsrc pattern=ball foreground-color={color} {settings}"
        f" ! video/x-raw,format=I420,width={SIDE},height={SIDE},framerate=20/1"
        " ! x264enc speed-preset=ultrafast tune=zerolatency key-int-max=5 threads=1"
    )


def save_clip(path: Path, frames: int, color: str = RED) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    play_into(path, moving_ball(color, f"num-buffers={frames}"), "matroskamux")
    return path


def play_into(path: Path, *stages: str) -> None:
    clnn.Pipeline(*stages, clnn.element("filesink", location=path)).run()


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]
