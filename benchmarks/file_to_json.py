"""Times YOLOX from a video file to JSON Lines on the CPU, beside a loop of OpenCV and ONNX Runtime.

The pipeline is timed from its start to its end, with warm caches. The loop is timed from opening
the video, so neither Python's start nor loading the model counts against it.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

THRESHOLD, IOU_THRESHOLD = 0.3, 0.45
ROUNDS = 3


def run_pipeline(model: Path, video: Path, output: Path) -> float:
    command = ["gst-launch-1.0", "-q", "filesrc", f"location={video}", "!", "decodebin", "!"]
    command += ["cldetect", "device=cpu", f"model={model}", "!"]
    command += ["clpublish", f"file-path={output}", "!", "fakesink"]
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def run_loop(model: Path, video: Path, output: Path) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    port = session.get_inputs()[0]
    side = port.shape[-1]
    cells = np.array([(x, y, s) for s in (8, 16, 32) for y, x in np.ndindex(side // s, side // s)])

    start = time.perf_counter()
    capture = cv2.VideoCapture(str(video))
    with output.open("w", encoding="utf-8") as lines:
        while (frame := capture.read()[1]) is not None:
            scale = side / max(frame.shape[:2])
            small = cv2.resize(frame, [int(extent * scale) for extent in frame.shape[1::-1]])
            padded = np.full((side, side, 3), 114, np.uint8)
            padded[: small.shape[0], : small.shape[1]] = small
            rows = session.run(None, {port.name: cv2.dnn.blobFromImage(padded)})[0][0]
            likely = rows[:, 4] >= THRESHOLD
            rows, grid = rows[likely], cells[likely]
            scores, classes = rows[:, 4] * rows[:, 5:].max(1), rows[:, 5:].argmax(1)
            sizes = np.exp(rows[:, 2:4]) * grid[:, 2:]
            boxes = (
                np.hstack([(rows[:, :2] + grid[:, :2]) * grid[:, 2:] - sizes / 2, sizes]) / scale
            )
            kept = cv2.dnn.NMSBoxesBatched(boxes, scores, classes, THRESHOLD, IOU_THRESHOLD)
            objects = [[*boxes[i], float(scores[i]), int(classes[i])] for i in kept]
            print(json.dumps({"objects": objects}), file=lines)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("video", type=Path)
    options = parser.parse_args()
    times: dict[str, list[float]] = {"ours": [], "peer": []}
    counts: dict[str, list[int]] = {}
    with tempfile.NamedTemporaryFile() as file:
        output = Path(file.name)
        for _ in range(ROUNDS):
            for name, run in (("ours", run_pipeline), ("peer", run_loop)):
                times[name].append(run(options.model, options.video, output))
                lines = output.read_text(encoding="utf-8").splitlines()
                counts[name] = [len(json.loads(line)["objects"]) for line in lines]
    frames = len(counts["ours"])
    found = {name: sum(each) for name, each in counts.items()}
    if frames != len(counts["peer"]) or abs(found["ours"] - found["peer"]) > 0.05 * found["peer"]:
        raise SystemExit(f"the two disagree: {frames} and {len(counts['peer'])} frames, {found}")
    ours, peer = (frames / statistics.median(each) for each in times.values())
    print(f"{frames} frames, objects {found}")
    print(f"Frames a second: ours {ours:.1f}, the loop {peer:.1f}, ratio {ours / peer:.2f}")


if __name__ == "__main__":
    main()
