import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

tool = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/fit_costs.py"))
NAMES = tool["NAMES"]


def write_report(path, true_costs, estimate_factor=1):
    random = np.random.default_rng(1)
    old = np.ones(len(NAMES))
    layers = []
    for number in range(60):
        counts = np.exp(random.normal(0, 1.5, (6, len(NAMES))))
        trials = [
            {
                "kernel": "conv_mma",
                "costs": dict(zip(NAMES, old, strict=True)),
                "counts": dict(zip(NAMES, row, strict=True)),
                "estimate": estimate_factor * tool["estimate"](row[None], old)[0],
                "microseconds": tool["estimate"](row[None], true_costs)[0] * random.normal(1, 0.01),
            }
            for row in counts
        ]
        layers.append({"problem": f"layer {number}", "trials": trials})
    path.write_text(json.dumps({"layers": layers}))
    return path


def test_finds_the_constants_behind_noisy_times(tmp_path, capsys):
    true_costs = np.linspace(0.5, 3, len(NAMES))
    tool["main"]([write_report(tmp_path / "report.json", true_costs)])
    found = dict(re.findall(r"\.(\w+) = ([\d.]+)", capsys.readouterr().out))
    assert [float(found[name]) for name in NAMES] == pytest.approx(true_costs, rel=0.1)


def test_refuses_a_report_of_another_formula(tmp_path):
    with pytest.raises(SystemExit, match="not this formula"):
        tool["main"]([write_report(tmp_path / "report.json", np.ones(len(NAMES)), 2)])
