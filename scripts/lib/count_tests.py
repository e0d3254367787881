"""Counts GoogleTest's and pytest's cases in the logs of `meson test`, which counts programs."""

import argparse
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

GTEST_CASE = re.compile(
    r"^\[ RUN      \] (?P<name>\S+)\n(?P<output>.*?)"
    r"\[ +(?P<verdict>OK|FAILED|SKIPPED) +\] (?P=name)",
    re.MULTILINE | re.DOTALL,
)
PYTEST_CASE = re.compile(
    r"^(?P<verdict>PASSED|FAILED|ERROR|SKIPPED) (?P<name>\S+\.py\S*)(?P<output>.*)$", re.MULTILINE
)
VERDICTS = {"OK": "passed", "PASSED": "passed", "SKIP": "skipped", "SKIPPED": "skipped"}
NAMES_SHOWN = 3


class Case(NamedTuple):
    name: str
    verdict: str
    reason: str


def skip_reason(output: str) -> str:
    return " ".join(output.rpartition(": Skipped\n")[2].split()) or "no reason was given"


def cases_of(program: str, result: str, output: str) -> list[Case]:
    cases = [
        Case(match["name"], VERDICTS.get(match["verdict"], "failed"), skip_reason(match["output"]))
        for pattern in (GTEST_CASE, PYTEST_CASE)
        for match in pattern.finditer(output)
    ]
    verdict = VERDICTS.get(result, "failed")
    # A crash or a time-out leaves no failed case behind, and a script has no cases at all.
    if not cases or (verdict == "failed" and all(case.verdict != "failed" for case in cases)):
        cases.append(Case(f"{program} ({result})", verdict, skip_reason(output)))
    return cases


def logged_cases(build: Path) -> Iterator[Case]:
    log = build / "meson-logs" / "testlog.json"
    if not log.exists():
        yield Case(f"{build.name} (its tests did not run)", "failed", "")
        return
    for line in log.read_text(encoding="utf-8").splitlines():
        entry = json.loads(line)
        yield from cases_of(entry["name"], entry["result"], entry.get("stdout") or "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", type=Path, nargs="+", help="build folders")
    cases = [case for build in parser.parse_args().builds for case in logged_cases(build)]

    skipped = defaultdict(list)
    for case in cases:
        if case.verdict == "skipped":
            skipped[case.reason].append(case.name)
    for reason, names in skipped.items():
        rest = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
        print(f"Skipped {', '.join(names[:NAMES_SHOWN])}{rest}: {reason}")
    for case in cases:
        if case.verdict == "failed":
            print(f"Failed {case.name}")

    count = Counter(case.verdict for case in cases)
    print(f"{count['passed']} passed, {count['failed']} failed, {count['skipped']} skipped")
    return 1 if count["failed"] or not count["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
