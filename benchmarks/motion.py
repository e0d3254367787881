"""What motion-threshold saves, and what it changes in the counts of people.

Run it under `meson devenv`. The still scene is the first video's first frame, with added noise.
"""

import argparse
from collections.abc import Iterator

import numpy as np

import clnn

LINES = [{"id": f"at {x}", "points": [[x, 0], [x, 1]]} for x in (0.25, 0.5, 0.75)]


def play(source: object, model: str, threshold: float) -> str:
    detector = clnn.element("cldetect", model=model, classes="person", motion_threshold=threshold)
    counter = clnn.element("clzones", tripwires=LINES)
    boxes, crossings, tracks = 0, 0, set()
    for frame in clnn.Pipeline(source, detector, "cltrack", counter):
        boxes += len(frame.objects)
        crossings += sum(len(each.crossings) for each in frame.objects)
        tracks |= {each.track_id for each in frame.objects if each.track_id}
    counts = clnn.stats(detector)
    share = counts["inferred-frames"] / counts["frames"]
    return f"{share:.1%} inferred, {boxes} boxes, {len(tracks)} tracks, {crossings} crossings"


def still_scene(video: str) -> Iterator[np.ndarray]:
    picture = next(iter(clnn.Pipeline(clnn.video(video)))).pixels()
    random = np.random.default_rng(1)
    noises = [random.normal(0, 4, picture.shape) for _ in range(10)]
    pictures = [(picture + noise).clip(0, 255).astype(np.uint8) for noise in noises]
    return iter(pictures * 25)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--threshold", type=float, default=0.002)
    options = parser.parse_args()
    print("still:", play(still_scene(options.videos[0]), options.model, options.threshold))
    for video in options.videos:
        for threshold in (0, options.threshold):
            print(f"{video}, {threshold}:", play(clnn.video(video), options.model, threshold))


if __name__ == "__main__":
    main()
