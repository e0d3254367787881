"""Times the engine beside its peers on one machine, after checking against ONNX Runtime in FP32.

Each figure is the median wall time of one batch, from the first enqueue until the device has
finished, with the inputs already on the device. Each row has a process of its own. They get ready
side by side, as compiling takes minutes, and are then timed one at a time.

With --quantize, each model is first quantised on random pictures. The peer `float` is then the
engine itself on the original file.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from multiprocessing.synchronize import Barrier, Lock
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from quantize import quantize

Prepared = tuple[Callable[[], object], list[np.ndarray]]


def prepare_onnxruntime(path: Path, pictures: np.ndarray, threads: int = 0) -> Prepared:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # Old exports draw a warning for every weight.
    options.intra_op_num_threads = threads or len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name

    def run() -> list[list[np.ndarray]]:  # A stock export takes one picture at a time.
        return [session.run(None, {name: picture[None]}) for picture in pictures]

    return run, [np.concatenate(samples) for samples in zip(*run(), strict=True)]


def prepare_openvino(path: Path, pictures: np.ndarray) -> Prepared:
    import openvino

    threads = len(os.sched_getaffinity(0))
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Or it would use fewer threads than it is given.
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()

    def run() -> list[list[np.ndarray]]:
        return [list(request.infer(picture[None]).values()) for picture in pictures]

    return run, [np.concatenate(samples) for samples in zip(*run(), strict=True)]


CPU_PEERS = {"onnxruntime": prepare_onnxruntime, "openvino": prepare_openvino}


def prepare_peer(peer: str, path: Path, pictures: np.ndarray) -> Prepared:
    if peer in CPU_PEERS:
        return CPU_PEERS[peer](path, pictures)
    import torch_peer

    if peer == "module":  # The one that the file was exported from, under torch.compile.
        import stock_exports

        function = torch_peer.on_device(stock_exports.build(path.stem))
    else:
        function = torch_peer.as_function(onnx.load(path))
    return torch_peer.prepare(function, pictures, compiled=peer != "cudnn")


def median_ms(run: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while len(times) < 5 or sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def run_clnn(options: argparse.Namespace, *arguments: object) -> Any:
    device = "cpu" if options.peers[0] in CPU_PEERS else "gpu"
    command = [options.clnn, *map(str, arguments), "--device", device, "--json"]
    command += ["--tuning", options.tuning]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def our_outputs(options: argparse.Namespace, path: Path, pictures: np.ndarray) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/input.npy", pictures)
        report = run_clnn(
            options, "run", path, "--input", f"{folder}/input.npy", "--output-dir", folder
        )
        return [np.load(output["file"]) for output in report["outputs"]]


def relative_error(outputs: list[np.ndarray], exact: list[np.ndarray]) -> float:
    pairs = zip(outputs, exact, strict=True)
    return float(np.max([np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs]))


def our_ms(options: argparse.Namespace, path: Path, batch: int, seconds: float) -> float:
    return float(
        run_clnn(options, "bench", path, "--batch", batch, "--seconds", seconds)["median_ms"]
    )


def prepare_row(
    options: argparse.Namespace, original: Path, path: Path, batch: int, peer: str
) -> tuple[Callable[[], float], str]:
    """Gives what times the peer, and the errors of both sides once they are found to be small."""
    graph = onnx.load(original).graph
    extents = graph.input[0].type.tensor_type.shape.dim
    shape = [min(batch, 32) if peer == "float" else batch] + [
        extent.dim_value for extent in extents[1:]
    ]
    random = np.random.default_rng(1)
    pictures = random.random(shape, np.float32)
    if options.quantize:
        quantize(original, path, options.quantize, random.random([4, 1, *shape[1:]], np.float32))
    _, exact = prepare_onnxruntime(original, pictures, threads=1)  # The rows share the cores.
    run, theirs = prepare_peer("onnxruntime" if peer == "float" else peer, path, pictures)
    ours = our_outputs(options, path, pictures)
    ranks = any(node.op_type == "TopK" for node in graph.node)
    if ranks:
        # Random weights give near ties, which rounding puts in another order.
        ours, theirs, exact = ([np.sort(a, axis=1) for a in each] for each in (ours, theirs, exact))
    our_error = relative_error(ours, exact)
    peer_error = relative_error(theirs, exact)
    # Rounding to 8 bits moves the outputs of a deep random network far, as does another top k.
    limit = 1.5 if options.quantize else 0.5 if ranks else 0.2
    if not our_error < max(1e-4, 2 * peer_error) < limit:
        raise SystemExit(f"{path.name}: our error is {our_error:.1e}, {peer}'s {peer_error:.1e}")
    errors = f"{our_error:.0e}, {peer_error:.0e}"
    our_ms(options, path, batch, 0)
    if peer != "float":
        return lambda: median_ms(run, options.seconds), errors
    our_ms(options, original, batch, 0)
    return lambda: our_ms(options, original, batch, options.seconds), errors


def compare(
    options: argparse.Namespace, row: tuple[Path, int, str], all_ready: Barrier, turn: Lock
) -> None:
    original, batch, peer = row
    folder = tempfile.TemporaryDirectory()
    os.environ["CUDA_CACHE_PATH"] = folder.name  # NVIDIA's driver cannot share one that is in use.
    name = f"{original.stem}_{options.quantize}.onnx"
    path = Path(folder.name) / name if options.quantize else original
    try:
        time_peer, errors = prepare_row(options, original, path, batch, peer)
    finally:
        all_ready.wait()
    our_times, peer_times = [], []
    with turn:
        for _ in range(options.rounds):  # In turns, so that a busy moment does not hit only one.
            report = run_clnn(
                options, "bench", path, "--batch", batch, "--seconds", options.seconds
            )
            our_times.append(report["median_ms"])
            peer_times.append(time_peer())
    ours, theirs = statistics.median(our_times), statistics.median(peer_times)
    print(
        f"| {path.stem} | {batch} | {report['device']}, {report['precision']} | {ours:.3f} "
        f"| {peer} | {theirs:.3f} | {theirs / ours:.2f} | {errors} |",
        flush=True,
    )


def compare_and_wait(
    options: argparse.Namespace, row: tuple[Path, int, str], all_rows: Barrier, turn: Lock
) -> None:
    try:
        compare(options, row, all_rows, turn)
    finally:
        all_rows.wait()  # A process that exits would disturb the row that is being timed.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument(
        "--peers",
        nargs="+",
        choices=[*CPU_PEERS, "cudnn", "torch.compile", "module", "float"],
        default=list(CPU_PEERS),
    )
    parser.add_argument("--quantize", choices=["qdq", "qlinear", "dynamic"])
    parser.add_argument("--batches", nargs="+", type=int, default=[1])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1, help="for each round")
    parser.add_argument("--tuning", choices=["off", "cache", "tune"], default="cache")
    parser.add_argument("--clnn", default="clnn", help="the tool's path")
    options = parser.parse_args()
    print("| Model | Batch | Device | Ours, ms | Peer | Peer, ms | Rate ratio | Errors |")
    print("|---|--:|---|--:|---|--:|--:|--:|", flush=True)
    rows = list(itertools.product(options.models, options.batches, options.peers))
    context = multiprocessing.get_context("spawn")
    shared = context.Barrier(len(rows)), context.Lock()
    processes = [
        context.Process(target=compare_and_wait, args=(options, row, *shared)) for row in rows
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode != 0 for process in processes):
        raise SystemExit("a row failed")


if __name__ == "__main__":
    main()
