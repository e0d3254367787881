"""Fits the constants of engine/dispatch/families/gemm_cost.h to the tuner's measurements.

Usage: fit_costs.py REPORT...
Each report is the output of `clnn tune --json`, and all are from one kind of device.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Array: TypeAlias = NDArray[np.float64]
Trial = dict[str, Any]

# The limits that overlap, as estimate_microseconds() adds them up.
LIMITS = [
    ["multiply_add", "operand", "warp_step", "output", "warp"],
    ["load"],
    ["wave", "step", "wait", "warp_multiply_add", "warp_output"],
    ["byte"],
]
NAMES = [name for limit in LIMITS for name in limit] + ["launch"]
# Holds a constant near its old value where the measurements say nothing about it.
PRIOR_WEIGHT = 0.01
HELD_OUT_EVERY = 5


def column(trials: list[Trial], key: str) -> Array:
    return np.array([trial[key] for trial in trials])


def counts_of(trials: list[Trial]) -> Array:
    return np.array([[trial["counts"][name] for name in NAMES] for trial in trials])


def estimate(counts: Array, costs: Array) -> Array:
    terms = dict(zip(NAMES, (counts * costs).T, strict=True))
    limits = [sum(terms[name] for name in limit) for limit in LIMITS]
    return terms["launch"] + np.linalg.norm(limits, axis=0)


def log_errors(trials: list[Trial], costs: Array) -> Array:
    return np.log(estimate(counts_of(trials), costs) / column(trials, "microseconds"))


def fit(trials: list[Trial], old: Array) -> Array:
    counts, times = counts_of(trials), column(trials, "microseconds")

    def residuals(log_factors: Array) -> Array:
        errors = np.log(estimate(counts, old * np.exp(log_factors)) / times)
        return np.concatenate([errors, PRIOR_WEIGHT * log_factors])

    solution = least_squares(residuals, np.zeros(len(NAMES)), loss="soft_l1", f_scale=0.1)
    return old * np.exp(solution.x)


def report(kernel: str, layers: list[list[Trial]]) -> str:
    trials = [trial for layer in layers for trial in layer]
    old = np.array([trials[0]["costs"][name] for name in NAMES])
    if not np.allclose(estimate(counts_of(trials), old), column(trials, "estimate")):
        sys.exit(f"The estimates of {kernel} are not this formula's. Are the reports of one build?")
    if len(layers) < HELD_OUT_EVERY or len(trials) < 3 * len(NAMES):
        return f"// {kernel}: {len(trials)} times of {len(layers)} layers are too few to fit."
    held_out = [trial for layer in layers[::HELD_OUT_EVERY] for trial in layer]
    others = [trial for i, layer in enumerate(layers) if i % HELD_OUT_EVERY for trial in layer]
    before, after = (np.abs(log_errors(held_out, each)).mean() for each in (old, fit(others, old)))
    fields = ", ".join(f".{n} = {v:.2g}" for n, v in zip(NAMES, fit(trials, old), strict=True))
    change = f"the mean error on held-out layers goes from {before:.1%} to {after:.1%}"
    return f"// {kernel}: {change}.\n{{{fields}}}"


def main(paths: list[str]) -> None:
    by_kernel: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        for layer in json.loads(Path(path).read_text())["layers"]:
            for trial in layer["trials"]:
                if "counts" in trial and "microseconds" in trial:
                    kind = " in INT8" if layer["problem"].startswith("int8") else ""
                    by_kernel[trial["kernel"] + kind][layer["problem"]].append(trial)
    if not by_kernel:
        sys.exit("The reports hold no times of kernels with fitted costs. Tune into an empty cache")
    for kernel, layers in sorted(by_kernel.items()):
        print(report(kernel, list(layers.values())))


if __name__ == "__main__":
    main(sys.argv[1:])
