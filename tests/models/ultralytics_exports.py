"""Compares the elements with the Ultralytics package on that package's own ONNX exports.

The networks are built from the package's configurations with seeded random weights, so nothing is
downloaded. Their statistics are fitted to the test picture, and their class biases set so that some
tens of candidates pass the threshold. Both sides then run the same file on the same picture.
"""

import argparse
import json
import math
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from ultralytics import RTDETR, YOLO

SIDE = 256
CLASSES = 7
THRESHOLD = 0.25
SCORE_TOLERANCE = 0.02
PIXEL_TOLERANCE = 1.0
LEAST_MASK_OVERLAP = 0.9

Found = dict[str, Any]


@dataclass(frozen=True)
class Case:
    configuration: str
    options: dict[str, bool] = field(default_factory=dict)
    element: str = "cldetect"


CASES = {
    "v5": Case("yolov5n"),
    "v8": Case("yolov8n"),
    "v8-nms": Case("yolov8n", {"nms": True}),
    "v8-seg": Case("yolov8n-seg"),
    "v8-seg-nms": Case("yolov8n-seg", {"nms": True}),
    "v8-pose": Case("yolov8n-pose"),
    "v8-obb": Case("yolov8n-obb"),
    "v8-cls": Case("yolov8n-cls", element="clclassify"),
    "11-dynamic": Case("yolo11n", {"dynamic": True}),
    "11-pose-nms": Case("yolo11n-pose", {"nms": True}),
    "v10": Case("yolov10n", {"nms": False}),
    "26": Case("yolo26n", {"nms": False}),
    "26-seg": Case("yolo26n-seg", {"nms": False}),
    "26-pose": Case("yolo26n-pose", {"nms": False}),
    "26-obb": Case("yolo26n-obb", {"nms": False}),
    "26-sem": Case("yolo26n-sem", element="clsegment"),
    "rtdetr": Case("yolov8n-rtdetr"),
}


def draw_picture(path: Path, size: tuple[int, int]) -> NDArray[np.uint8]:
    """Twice `size`, in blocks of 2 x 2, so that every way to halve it gives the same pixels."""
    random = np.random.default_rng(1)
    picture = cv2.resize(random.integers(0, 256, (6, 8, 3), np.uint8), size)
    for _ in range(40):
        centre = [int(random.integers(side)) for side in size]
        color = random.integers(0, 256, 3).tolist()
        cv2.circle(picture, centre, int(random.integers(4, 30)), color, -1)
    cv2.imwrite(str(path), picture.repeat(2, 0).repeat(2, 1))
    return picture


def randomise(network: torch.nn.Module, picture: NDArray[np.uint8]) -> None:
    margin = (SIDE - picture.shape[0]) // 2
    padded = np.pad(picture[..., ::-1], ((margin, margin), (0, 0), (0, 0)), constant_values=114)
    pixels = torch.from_numpy(padded).permute(2, 0, 1)[None] / 255

    def fit_statistics(norm: torch.nn.BatchNorm2d, inputs: tuple[torch.Tensor]) -> None:
        norm.running_mean.copy_(inputs[0].mean((0, 2, 3)))
        norm.running_var.copy_(inputs[0].var((0, 2, 3)) + 1e-4)
        norm.bias.fill_(1)  # Nearer to linear, so that rounding errors do not grow.

    def fit_scores(layer: torch.nn.Module, _: object, logits: torch.Tensor) -> None:
        gain = 1.5 / logits.std()
        layer.weight.mul_(gain)
        layer.bias.mul_(gain).sub_(logits.flatten().topk(12).values[-1] * gain + 1)

    head = network.model[-1]
    layers = [each for each in network.modules() if isinstance(each, torch.nn.BatchNorm2d)]
    hooks = [each.register_forward_pre_hook(fit_statistics) for each in layers]
    branches = [*getattr(head, "cv3", []), *getattr(head, "one2one_cv3", [])]
    for layer in [branch[-1] for branch in branches] + list(getattr(head, "dec_score_head", [])):
        layer.bias.zero_()
        hooks.append(layer.register_forward_hook(fit_scores))
    for end_to_end in [False, True] if hasattr(head, "one2one_cv3") else [False]:
        if hasattr(head, "one2one_cv3"):
            network.end2end = end_to_end
        network.eval()(pixels)
    for hook in hooks:
        hook.remove()


def export(case: Case, picture: NDArray[np.uint8], path: Path) -> None:
    torch.manual_seed(0)
    model = (RTDETR if "rtdetr" in case.configuration else YOLO)(case.configuration + ".yaml")
    usual = model.model
    model.model = type(usual)(usual.yaml, nc=CLASSES, verbose=False)
    model.model.task, model.model.args = usual.task, usual.args
    with torch.no_grad():
        randomise(model.model, picture)
    made = model.export(format="onnx", imgsz=SIDE, simplify=False, **case.options)
    Path(made).rename(path)


def run_element(case: Case, model: Path, picture: Path) -> Found:
    pipeline = (
        f"filesrc location={picture.name} ! pngdec ! {case.element} model={model.name} "
        "precision=fp32 ! clpublish add-tensor-data=true ! fakesink"
    )
    command = ["gst-launch-1.0", "-q", *pipeline.split()]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def mask_in_frame(tensor: Found, shape: tuple[int, int]) -> NDArray[np.uint8]:
    box = tensor["bounding_box"]
    left, right = (round(box[edge] * shape[1]) for edge in ("x_min", "x_max"))
    top, bottom = (round(box[edge] * shape[0]) for edge in ("y_min", "y_max"))
    cells = np.array(tensor["data"], np.uint8).reshape(tensor["dims"])
    mask = np.zeros(shape, np.uint8)
    size = (right - left, bottom - top)
    mask[top:bottom, left:right] = cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST)
    return mask


def geometry(found: Found, shape: tuple[int, int]) -> list[float]:
    if turned := found.get("rotated_box"):
        return [turned[key] for key in ("center_x", "center_y", "w", "h")]
    box = found["detection"]["bounding_box"]
    return [box[f"{axis}_{end}"] * shape[axis == "x"] for end in ("min", "max") for axis in "xy"]


def differences(found: Found, result: Any, index: int) -> list[str]:
    """Of what an object has beside its box."""
    height, width = result.orig_shape
    if result.obb is not None:
        turn = found["rotated_box"]["rotation"] - float(result.obb.xywhr[index, 4])
        return ["angle"] * (abs(math.remainder(turn, math.pi)) > 0.01)
    if result.keypoints is not None:
        ours = np.array([[each["x"], each["y"], each["confidence"]] for each in found["keypoints"]])
        off = np.abs(ours.clip(0, [width, height, 1]) - result.keypoints.data[index].numpy())
        return ["keypoints"] * bool((off > [PIXEL_TOLERANCE] * 2 + [SCORE_TOLERANCE]).any())
    if result.masks is not None:
        margin = (SIDE - height // 2) // 2
        theirs = result.masks.data[index].numpy()[margin : SIDE - margin] > 0
        ours = mask_in_frame(found["tensors"][0], theirs.shape) > 0
        return ["mask"] * bool((ours & theirs).sum() < LEAST_MASK_OVERLAP * (ours | theirs).sum())
    return []


def compare_objects(objects: list[Found], result: Any) -> tuple[str, list[str]]:
    height, width = result.orig_shape
    boxes = result.boxes if result.obb is None else result.obb
    places = boxes.xywhr[:, :4].numpy() if result.obb is not None else boxes.xyxy.numpy()
    if result.obb is None:
        # Random weights give some boxes their corners the wrong way round.
        places = np.sort(places.reshape(-1, 2, 2), 1).reshape(-1, 4).clip(0, [width, height] * 2)
    problems: list[str] = []
    left = list(objects)
    for index, (place, score, label) in enumerate(zip(places, boxes.conf, boxes.cls, strict=True)):
        twins = [
            each
            for each in left
            if each["detection"]["label"] == result.names[int(label)]
            and abs(each["detection"]["confidence"] - score) < SCORE_TOLERANCE
            and np.abs(geometry(each, result.orig_shape) - place).max() < PIXEL_TOLERANCE
        ]
        # The package keeps boxes that lie in the letterbox's padding, with no area.
        corners = boxes.xyxy[index].numpy().clip(0, [width, height] * 2)
        if twins:
            left.remove(twins[0])
            problems += differences(twins[0], result, index)
        elif score > THRESHOLD + SCORE_TOLERANCE and min(corners[2:] - corners[:2]) > 1:
            problems.append(f"missing {place}")
    for each in left:
        # It drops objects whose mask is empty.
        empty = result.masks is not None and not any(each["tensors"][0]["data"])
        if each["detection"]["confidence"] > THRESHOLD + SCORE_TOLERANCE and not empty:
            problems.append(f"extra {geometry(each, result.orig_shape)}")
    matched = len(objects) - len(left)
    return f"{matched} objects", problems + ["too few objects to judge by"] * (matched < 3)


def compare(case: Case, frame: Found, result: Any) -> tuple[str, list[str]]:
    if case.element == "cldetect":
        return compare_objects(frame["objects"], result)
    if case.element == "clsegment":
        theirs = result.semantic_mask.data.numpy()
        same = float((mask_in_frame(frame["tensors"][0], result.orig_shape) == theirs).mean())
        varied = np.bincount(theirs.ravel()).max() < 0.9 * theirs.size
        return f"{same:.1%} of pixels", ["mask"] * (same < 0.97 or not varied)
    best = frame["objects"][0]["classification_layer_name:output0"]
    wrong = best["label_id"] != result.probs.top1
    off = abs(best["confidence"] - float(result.probs.top1conf))
    return f"score off by {off:.4f}", ["class"] * (wrong or off > SCORE_TOLERANCE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    failed = 0
    names = parser.parse_args().cases
    for name in names:
        case, model, path = CASES[name], Path(f"{name}.onnx"), Path("picture.png")
        # With a dynamic size the package pads less than the element, so that picture needs none.
        fills = "rtdetr" in name or "dynamic" in case.options or case.element == "clclassify"
        picture = draw_picture(path, (SIDE, SIDE if fills else SIDE * 3 // 4))
        if not model.exists():
            export(case, picture, model)
        theirs = RTDETR(model) if "rtdetr" in name else YOLO(model)
        result = theirs.predict(path, conf=THRESHOLD, imgsz=SIDE, verbose=False)[0]
        summary, problems = compare(case, run_element(case, model, path), result)
        print(f"{name:14} {summary:22} {'; '.join(problems) or 'same'}", flush=True)
        failed += bool(problems)
    print(f"{len(names) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
