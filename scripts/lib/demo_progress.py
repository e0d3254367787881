"""Reads clpublish's lines from standard input, shows progress, and prints a summary at the end."""

import argparse
import json
import sys
import time
from collections import Counter

LABELS_SHOWN = 4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("limit", type=int, help="the most frames that will come; 0 if unknown")
    limit = parser.parse_args().limit

    on_terminal = sys.stderr.isatty()
    labels: Counter[str] = Counter()
    frames = 0
    start = time.monotonic()
    for line in sys.stdin:
        labels.update(found["roi_type"] for found in json.loads(line)["objects"])
        frames += 1
        if on_terminal or frames == 1 or frames % 10 == 0:
            position = f"{frames} of {limit}" if limit else frames
            end = "\r" if on_terminal else "\n"
            print(f"Frame {position}: {labels.total()} objects so far", end=end, file=sys.stderr)
    if on_terminal:
        print(file=sys.stderr)
    if frames == 0:
        return 1

    seconds = time.monotonic() - start
    commonest = ", ".join(f"{count} {label}" for label, count in labels.most_common(LABELS_SHOWN))
    details = f" ({commonest}{', ...' if len(labels) > LABELS_SHOWN else ''})" if labels else ""
    print(f"{labels.total()} detections{details} in {frames} frames, in {seconds:.0f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
