"""Compares `clnn run` with ONNX Runtime on real pictures.

In FP32 each output's relative error, |ours - reference| / |reference| in the Euclidean norm, must
be under 1e-4 (1e-2 for an FP16 file). Single elements are no measure: on those ONNX Runtime differs
from itself by up to 6e-4 when it rewrites the graph. In FP16 the final results must be the same. A
quantised model runs in integers too, and its COCO mAP must be at most 0.005 below ONNX Runtime's.
"""

import argparse
import contextlib
import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnxruntime
import results
from exports import EXPORTS, export
from pictures import Array, Recipe, read_picture
from results import Judge, Outputs, SameObjects

DECODERS = {
    "deimv2_atto": results.finished_boxes,
    "detr-resnet-50": results.detr,
    "fastestdet": results.fastestdet,
    "fastestdet_v8_layout": results.yolov8,
    "nanodet_m_320": results.nanodet,
    "nanodet_m_320_qdq": results.nanodet,
    "yolox_nano": results.yolox,
    "yunet_n_dynamic": results.yunet,
}
JUDGES: dict[str, Judge] = {
    "bodypix_mnv1_050": results.same_joints,
    "deeplabv3_mnv2_257": results.same_segments,
    "dinov2-small": results.same_embedding,
    "ppocr_v2_rec_en": results.same_text,
    "ppocr_v3_det": results.same_text_areas,
    "reid_retail_0288": results.same_embedding,
    "resnet50": results.same_class,
    "squeezenet_fp16": results.same_class,
    "vit-base": results.same_class,
}
# ONNX Runtime's sigmoid is off by up to 1e-7, which is 0.3% of a map that is nearly 0 everywhere.
RESOLUTION = 2e-7
EXPORT_PICTURES = ["media/coco/000000565778.jpg", "media/coco/000000415748.jpg"]


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    recipe: Recipe
    pictures: list[Array]
    judge: Judge | None  # Random weights have no results to judge.


def judge_of(name: str, recipe: Recipe, threshold: float) -> Judge:
    return JUDGES.get(name) or SameObjects(DECODERS[name], recipe.size, threshold)


def shared_case(name: str, shared: Path) -> Case:
    expected = json.loads((shared / "expected" / f"{name}.json").read_text())
    # A model of free size gets one size for all its pictures.
    size = tuple(expected["results"][0]["tensor_size"])
    recipe = replace(Recipe(**expected["recipe"]), size=size)
    pictures = [read_picture(shared, each["picture"], each["roi"]) for each in expected["results"]]
    judge = judge_of(name, recipe, expected.get("threshold", 0))
    return Case(name, shared / "models" / f"{name}.onnx", recipe, pictures, judge)


def exported_case(name: str, options: argparse.Namespace) -> Case:
    spec = EXPORTS[name]
    pictures = [read_picture(options.shared, each) for each in EXPORT_PICTURES]
    model = options.exports / f"{name}{'-random' if options.random_weights else ''}.onnx"
    if not model.exists():
        export(spec, model, spec.recipe.tensor(pictures[0]), options.random_weights)
    judge = None if options.random_weights else judge_of(name, spec.recipe, 0.7)
    return Case(name, model, spec.recipe, pictures, judge)


def run_clnn(
    options: argparse.Namespace, model: Path, feeds: dict[str, Array], precision: str
) -> Outputs:
    with tempfile.TemporaryDirectory() as folder:
        command = [options.clnn, "run", str(model), "--json", "--output-dir", folder]
        command += ["--device", options.device, "--precision", precision]
        for number, (name, tensor) in enumerate(feeds.items()):
            np.save(f"{folder}/input{number}.npy", tensor)
            command += ["--input", f"{name}={folder}/input{number}.npy"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stderr.strip() or f"clnn ended with {done.returncode}")
        listed = json.loads(done.stdout)["outputs"]
        return [np.load(output["file"]).astype(np.float64) for output in listed]


def feeds_of(session: onnxruntime.InferenceSession, case: Case, picture: Array) -> dict[str, Array]:
    names = [port.name for port in session.get_inputs()]
    # A second input is the size that boxes are scaled to.
    tensors = [case.recipe.tensor(picture), np.array([case.recipe.size], np.int64)]
    return dict(zip(names, tensors, strict=False))


def best_rows_in_step(ours: Outputs, reference: Outputs) -> tuple[Outputs, Outputs]:
    """For finished boxes, whose order among nearly equal scores is a matter of rounding."""
    a, b = (results.finished_boxes(each, (0, 0)) for each in (ours, reference))
    nearest = np.abs(b[:100, None] - a[None]).sum(-1).argmin(1)
    return [each[:, nearest] for each in ours], [each[:, :100] for each in reference]


def relative_error(ours: Outputs, reference: Outputs) -> float:
    if [each.shape for each in ours] != [each.shape for each in reference]:
        return np.inf
    pairs = zip(ours, reference, strict=True)
    norm = np.linalg.norm
    return float(
        np.max(
            [
                norm(np.maximum(np.abs(a - b) - RESOLUTION, 0)) / max(norm(b), 1e-30)
                for a, b in pairs
            ]
        )
    )


def reference_session(case: Case) -> onnxruntime.InferenceSession:
    quiet = onnxruntime.SessionOptions()
    quiet.log_severity_level = 3
    return onnxruntime.InferenceSession(case.model, quiet, ["CPUExecutionProvider"])


def compare(case: Case, precision: str, options: argparse.Namespace) -> tuple[bool, str]:
    session = reference_session(case)
    errors, verdicts = [], []
    for picture in case.pictures:
        feeds = feeds_of(session, case, picture)
        reference = [each.astype(np.float64) for each in session.run(None, feeds)]
        ours = run_clnn(options, case.model, feeds, precision)
        if case.judge:
            verdicts.append(case.judge(ours, reference))
        if DECODERS.get(case.name) is results.finished_boxes:
            ours, reference = best_rows_in_step(ours, reference)
        errors.append(relative_error(ours, reference))

    error = float(np.max(errors))
    if precision == "fp32":
        limit = 1e-2 if case.recipe.dtype == "float16" else 1e-4
    else:
        limit = np.inf if case.judge else 5e-2
    outcome = (
        f"same results on {sum(verdicts)} of {len(verdicts)}" if verdicts else "random weights"
    )
    return error < limit and all(verdicts), f"relative error {error:.1e}, {outcome}"


def coco_map(case: Case, run: Callable[[Array], Outputs], shared: Path) -> float:
    """`run` takes a batch of pictures."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    threshold = json.loads((shared / "expected/coco_map.json").read_text())["threshold"]
    overlap = json.loads((shared / f"expected/{case.name}.json").read_text())["nms_iou"]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(shared / "truth/coco_instances.json")
        images, categories = list(truth.imgs.values()), sorted(truth.cats)
        pictures = [read_picture(shared, f"media/coco/{i['file_name']}") for i in images]
        outputs = run(np.concatenate([case.recipe.tensor(picture) for picture in pictures]))
        found = []
        for number, (image, picture) in enumerate(zip(images, pictures, strict=True)):
            sample = [each[number : number + 1] for each in outputs]
            rows = DECODERS[case.name](sample, case.recipe.size)
            left, top, width, height = case.recipe.place(picture)
            whole = np.array([image["width"], image["height"]])
            for row in results.suppress(rows, threshold, overlap):
                corners = (row[:4].reshape(2, 2) - (left, top)) * whole / (width, height)
                start, end = corners.clip(0, whole)
                found.append([image["id"], *start, *(end - start), row[4], categories[int(row[5])]])
        if not found:
            return 0
        evaluation = COCOeval(truth, truth.loadRes(np.array(found)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return float(evaluation.stats[0])


def compare_precision(case: Case, precision: str, options: argparse.Namespace) -> tuple[bool, str]:
    """Rounding moves a quantised model's scores too far to compare them one by one."""
    session = reference_session(case)
    name = session.get_inputs()[0].name

    def reference(batch: Array) -> Outputs:
        samples = [session.run(None, {name: tensor[None]}) for tensor in batch]
        return [np.concatenate(output) for output in zip(*samples, strict=True)]

    wanted = coco_map(case, reference, options.shared)
    measured = coco_map(
        case, lambda batch: run_clnn(options, case.model, {name: batch}, precision), options.shared
    )
    return measured >= wanted - 0.005, f"mAP {measured:.4f}, the reference's is {wanted:.4f}"


def parse_options() -> argparse.Namespace:
    root = Path(__file__).resolve().parents[2]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="by default, every shared and exported model")
    parser.add_argument("--clnn", default=str(root / "build/tools/clnn"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", choices=["auto", "fp32", "fp16"], action="append")
    parser.add_argument("--shared", type=Path, default=root.parent / "shared")
    parser.add_argument("--exports", type=Path, default=root / "build/exports", help="kept here")
    parser.add_argument(
        "--random-weights", action="store_true", help="export with seeded weights, for no network"
    )
    options = parser.parse_args()
    known = [*sorted(path.stem for path in options.shared.glob("models/*.onnx")), *EXPORTS]
    if len(known) == len(EXPORTS):
        parser.error(f"{options.shared} holds no models and pictures; name their folder")
    if unknown := set(options.models) - set(known):
        parser.error(f"unknown: {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}")
    options.models = options.models or known
    return options


def main() -> int:
    options = parse_options()
    failures = 0
    for name in options.models:
        case = (
            exported_case(name, options) if name in EXPORTS else shared_case(name, options.shared)
        )
        is_quantized = name.endswith("_qdq")
        for precision in options.precision or ["fp32", "fp16", *["auto"] * is_quantized]:
            try:
                check = compare_precision if is_quantized else compare
                passed, text = check(case, precision, options)
            except RuntimeError as error:
                passed, text = False, str(error)
            failures += not passed
            print(f"{'ok  ' if passed else 'FAIL'} {name:<21} {precision}  {text}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
