"""Scores and times cltrack and clzones. scripts/check-tracking runs it."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import motmetrics
import numpy as np
import supervision
from cjm_byte_track.core import BYTETracker
from trackers import ByteTrackTracker

# Rows of frame (from 1), id, x, y, width, height and perhaps a score, as in MOTChallenge's files.
Rows = Any
Point = tuple[float, float]


class Sequence(NamedTuple):
    name: str
    size: tuple[int, int]
    rate: int


WIDTH, HEIGHT, RATE = 768, 576, 10
PETS = Sequence("PETS09-S2L1", (WIDTH, HEIGHT), RATE)
# From MOT15. The tracker's constants were chosen on PETS09 and on its six other sequences.
SEQUENCES = [
    Sequence("ADL-Rundle-6", (1920, 1080), 30),
    Sequence("ETH-Sunnyday", (640, 480), 14),
    Sequence("KITTI-17", (1224, 370), 10),
    PETS,
    Sequence("TUD-Campus", (640, 480), 25),
]
IDF1_LEAD = 0.03
LINES: dict[str, tuple[Point, Point]] = {
    **{f"x={x}": ((x, 0), (x, HEIGHT)) for x in range(96, WIDTH, 96)},
    **{f"y={y}": ((0, y), (WIDTH, y)) for y in range(216, 360, 36)},
    "diagonal": ((0, 0), (WIDTH, HEIGHT)),
}
LINE_TOLERANCE = 0.05  # Of the sum. One person who turns round on a line moves its own count more.


class Setup(NamedTuple):
    shared: Path
    feeder: Path
    scratch: Path

    def detections(self, sequence: Sequence) -> Path:
        return self.shared / "truth" / sequence.name / "det.txt"

    def truth(self, sequence: Sequence) -> Rows:
        return np.loadtxt(self.shared / "truth" / sequence.name / "gt.txt", delimiter=",")

    def feed(self, file: Path, sequence: Sequence, elements: str, interval: int = 1) -> float:
        arguments = [self.feeder, file, *sequence.size, sequence.rate, interval, elements]
        return float(subprocess.check_output([str(each) for each in arguments]))


def by_frame(rows: Rows) -> Iterator[tuple[int, Rows]]:
    for frame in range(1, int(rows[:, 0].max()) + 1):
        yield frame, rows[rows[:, 0] == frame]


def corners(rows: Rows) -> Rows:
    return np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])


def read_frames(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def run_cltrack(setup: Setup, sequence: Sequence, properties: str = "", interval: int = 1) -> Rows:
    output = setup.scratch / "tracks.txt"
    elements = f'cltrack {properties} ! clpublish format=mot file-path="{output}"'
    setup.feed(setup.detections(sequence), sequence, elements, interval)
    return np.loadtxt(output, delimiter=",")


def run_trackers(detections: Rows, rate: int) -> Rows:
    tracker = ByteTrackTracker(frame_rate=rate)
    rows = []
    for frame, seen in by_frame(detections):
        found = tracker.update(supervision.Detections(corners(seen), confidence=seen[:, 6]))
        for box, track in zip(found.xyxy, found.tracker_id, strict=True):
            if track >= 0:
                rows.append([frame, track, *box[:2], *(box[2:] - box[:2])])
    return np.array(rows)


def run_cjm(detections: Rows, rate: int) -> Rows:
    tracker = BYTETracker(frame_rate=rate)
    size = (1, 1)  # Of the picture and of the model's input. Only their ratio counts.
    return np.array(
        [
            [frame, track.track_id, *track.tlwh]
            for frame, seen in by_frame(detections)
            for track in tracker.update(np.hstack([corners(seen), seen[:, 6:7]]), size, size)
        ]
    )


def match(truth: Rows, tracks: Rows) -> Any:
    """At an IoU of 0.5."""
    events = motmetrics.MOTAccumulator(auto_id=True)
    for frame, wanted in by_frame(truth[truth[:, 6] > 0]):
        found = tracks[tracks[:, 0] == frame]
        overlap = motmetrics.distances.boxiou(wanted[:, None, 2:6], found[None, :, 2:6])
        events.update(wanted[:, 1], found[:, 1], np.where(overlap >= 0.5, 1 - overlap, np.nan))
    return events


def score(setup: Setup, name: str, run: Callable[[Sequence], Rows]) -> tuple[float, float]:
    """Prints MOTA and IDF1 for each sequence, and returns them for all together."""
    matches = {sequence: match(setup.truth(sequence), run(sequence)) for sequence in SEQUENCES}

    def figures(sequences: list[Sequence]) -> Any:
        return (
            motmetrics.metrics.create()
            .compute_many(
                [matches[each] for each in sequences],
                metrics=["mota", "idf1"],
                generate_overall=True,
            )
            .values
        )

    *singles, together = figures(SEQUENCES)
    columns = [*singles, figures([each for each in SEQUENCES if each != PETS])[-1], together]
    print(f"| {name} |", *(f"{100 * mota:.1f} / {100 * idf1:.1f} |" for mota, idf1 in columns))
    return together[0], together[1]


def check_ids(setup: Setup) -> bool:
    def score_peer(name: str, run: Callable[[Rows, int], Rows], rate: int) -> tuple[float, float]:
        return score(
            setup,
            f"{name}, {f'frame_rate={rate}' if rate else 'the true frame_rate'}",
            lambda each: run(np.loadtxt(setup.detections(each), delimiter=","), rate or each.rate),
        )

    print(
        "| MOTA / IDF1 |",
        *(f"{sequence.name} |" for sequence in SEQUENCES),
        "Without PETS09 | All |",
    )
    print("|---|" + "--:|" * (len(SEQUENCES) + 2))
    ours = score(setup, "cltrack", lambda each: run_cltrack(setup, each))
    score(setup, "smooth-boxes=false", lambda each: run_cltrack(setup, each, "smooth-boxes=false"))
    score(setup, "Every third frame", lambda each: run_cltrack(setup, each, interval=3))
    # 30 is the packages' default.
    peers = [
        score_peer(name, run, rate)
        for name, run in (("trackers", run_trackers), ("cjm-byte-track", run_cjm))
        for rate in (0, 30)
    ]
    return all(ours[0] >= mota and ours[1] >= idf1 + IDF1_LEAD for mota, idf1 in peers)


def true_crossings(truth: Rows, start: Point, end: Point) -> Counter[int]:
    """Each change of side of a box's centre, by direction. The lines span the picture."""
    counts: Counter[int] = Counter()
    for track in np.unique(truth[:, 1]):
        boxes = truth[truth[:, 1] == track]
        x, y = (boxes[:, 2:4] + boxes[:, 4:6] / 2 - start).T
        sides = np.sign((end[0] - start[0]) * y - (end[1] - start[1]) * x)
        counts.update(int(now) for before, now in pairwise(sides[sides != 0]) if now != before)
    return counts


def score_lines(name: str, truth: Rows, output: Path) -> bool:
    print(f"| Line | From {name}, forward + backward | Ground truth | Error |\n|---|--:|--:|--:|")
    counts = []
    for wire in read_frames(output)[-1]["tripwires"]:
        true = true_crossings(truth, *LINES[wire["tripwire_id"]])
        counts.append((wire["forward"] + wire["backward"], true.total()))
        print(
            f"| {wire['tripwire_id']} | {wire['forward']} + {wire['backward']}"
            f" | {true[1]} + {true[-1]} | {counts[-1][0] / true.total() - 1:+.0%} |"
        )
    counted, wanted = np.sum(counts, axis=0)
    print(f"| All | {counted} | {wanted} | {counted / wanted - 1:+.0%} |")
    return bool(abs(counted / wanted - 1) <= LINE_TOLERANCE)


def check_lines(setup: Setup) -> bool:
    output = setup.scratch / "counts.jsonl"
    config = setup.scratch / "lines.json"
    wires = [{"id": name, "points": ends} for name, ends in LINES.items()]
    config.write_text(json.dumps({"tripwires": wires}), encoding="utf-8")
    subprocess.run(
        [
            *("gst-launch-1.0", "-q", "filesrc", f"location={setup.shared}/media/pets09_s2l1.mp4"),
            *("!", "decodebin", "!", "cldetect", f"model={setup.shared}/models/yolox_nano.onnx"),
            *("!", "cltrack", "!", "clzones", f"config={config}", "object-class=person"),
            *("!", "clpublish", f"file-path={output}", "!", "fakesink"),
        ],
        check=True,
    )
    own = score_lines("YOLOX-nano", setup.truth(PETS), output)
    output.unlink()
    elements = f'cltrack ! clzones config="{config}" ! clpublish file-path="{output}"'
    setup.feed(setup.detections(PETS), PETS, elements)
    return score_lines("the public detections", setup.truth(PETS), output) and own


def write_crowd(path: Path, people: int, frames: int) -> int:
    """People who walk straight on, at one density. Returns the side of their square picture."""
    random = np.random.default_rng(0)
    side = int(150 * people**0.5)
    start = random.uniform(0, side - 80, (people, 2))
    speed = random.normal(0, 3, (people, 2))
    with path.open("w", encoding="utf-8") as file:
        for frame in range(1, frames + 1):
            for x, y in (start + frame * speed + random.normal(0, 1, (people, 2))) % (side - 80):
                file.write(f"{frame},-1,{x:.1f},{y:.1f},30,80,0.9\n")
    return side


def show_speed(setup: Setup) -> bool:
    zone = json.dumps([{"id": "z", "points": [[0, 0], [300, 0], [300, 9000], [0, 9000]]}])
    wire = json.dumps([{"id": "w", "points": [[200, 0], [200, 9000]]}])
    config = setup.scratch / "speed.json"
    config.write_text(f'{{"zones":{zone},"tripwires":{wire}}}', encoding="utf-8")
    elements = ["cltrack", f'clzones config="{config}"', "clpublish file-path=/dev/null"]
    print("| Objects | `cltrack` | with `clzones` | and `clpublish` |\n|--:|--:|--:|--:|")
    for people in (10, 100, 1000, 10_000):
        file = setup.scratch / "crowd.txt"
        side = write_crowd(file, people, frames=max(100_000 // people, 20))
        crowd = Sequence("crowd", (side, side), RATE)
        times = [setup.feed(file, crowd, " ! ".join(elements[:n])) for n in (1, 2, 3)]
        print(f"| {people} |", *(f"{seconds * 1e3:.3f} ms |" for seconds in times))
    return True


def main() -> int:
    checks: dict[str, Callable[[Setup], bool]] = {
        "ids": check_ids,
        "lines": check_lines,
        "speed": show_speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--feeder", type=Path, required=True)
    parser.add_argument("checks", nargs="*", metavar="|".join(checks))
    options = parser.parse_args()
    if unknown := set(options.checks) - checks.keys():
        parser.error(f"there is no check named {unknown.pop()}")
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.checks or checks:
            if not checks[name](Setup(options.shared, options.feeder, Path(scratch))):
                failed.append(name)
            print()
    if failed:
        print("Failed:", *failed, file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
