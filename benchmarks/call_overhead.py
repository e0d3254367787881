"""What a call of clnn.Model costs beyond the same call from C++.

Usage: meson devenv -C build python3 ../benchmarks/call_overhead.py benchmarks/call_overhead
It needs the onnx package. The models do almost nothing, so that the difference shows.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import onnx

import clnn

ROUNDS = 40


def save(path: Path, preset: str, graph: str, **constants: np.ndarray) -> Path:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {graph}')
    for name, values in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, path)
    path.with_suffix(".clnn.json").write_text(json.dumps({"preset": preset}))
    return path


def save_detector(path: Path, objects: int) -> Path:
    rows = np.zeros((1, 7, 84), np.float32)
    for number in range(objects):
        rows[0, :5, number] = (3 * number + 2, 32, 2, 2, 0.9)
    graph = """g (float[1,3,64,64] x) => (float[1,7,84] y) {
        mean = ReduceMean<keepdims=0>(x)
        little = Mul(mean, tiny)
        y = Add(rows, little)
    }"""
    return save(path, "yolov8", graph, rows=rows, tiny=np.array(1e-3, np.float32))


def save_segmenter(path: Path) -> Path:
    graph = "g (float[1,3,1080,1920] x) => (float[1,3,1080,1920] y) { y = Relu(x) }"
    return save(path, "semantic", graph)


def compare(title: str, program: str, path: Path, size: tuple[int, int], calls: int) -> None:
    model = clnn.Model(path)
    picture = np.full((size[1], size[0], 3), 200, np.uint8)

    def time_call() -> float:
        start = time.perf_counter()
        model(picture)
        return 1000 * (time.perf_counter() - start)

    rounds = []
    command = [program, str(path), *map(str, size)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:
        assert peer.stdin and peer.stdout
        # The two take turns, so that a change in the machine's speed meets both.
        for _ in range(ROUNDS):
            print(calls, file=peer.stdin, flush=True)
            rounds.append(
                (float(peer.stdout.readline()), median(time_call() for _ in range(calls)))
            )
    cpp, python = np.median(rounds, axis=0)
    extra = median(ours - theirs for theirs, ours in rounds)
    print(f"{title}: C++ {cpp:.3f} ms, Python {python:.3f} ms, difference {extra:.3f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        detector = save_detector(Path(folder, "detector.onnx"), objects=20)
        assert len(clnn.Model(detector)(np.zeros((64, 64, 3), np.uint8)).objects) == 20
        compare("20 objects", sys.argv[1], detector, (640, 640), calls=50)
        compare(
            "A 1080p mask",
            sys.argv[1],
            save_segmenter(Path(folder, "mask.onnx")),
            (1920, 1080),
            calls=5,
        )
