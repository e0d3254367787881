"""Exports the statistics of a worker's elements through Ray's Prometheus metrics."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean

from ray.util.metrics import Counter, Gauge

from clnn.gstreamer import Gst
from clnn.stages import stats

# By field of cldetect's or clpublish's `stats`.
COUNTERS = {
    "frames": ("clnn_frames", "Frames taken in"),
    "skipped-frames": ("clnn_skipped_frames", "Frames that the model did not run on"),
    "dropped": ("clnn_dropped_messages", "Results that the broker never got"),
}


@dataclass(eq=False)
class Stream:
    detector: Gst.Element
    publisher: Gst.Element
    counted: dict[str, int] = field(default_factory=dict)


class Metrics:
    """Every method may be called from any thread."""

    def __init__(self) -> None:
        self._counters = {name: Counter(*texts) for name, texts in COUNTERS.items()}
        self._stream_count = Gauge("clnn_streams", "Files or cameras that are playing")
        self._rate = Gauge("clnn_frames_per_second", "Frames taken in, since the last report")
        self._delay = Gauge("clnn_delay_seconds", "From submitting a frame to its results")
        self._fill = Gauge("clnn_batch_fill", "How full the batches are, from 0 to 1")
        self._lock = threading.Lock()
        self._streams: set[Stream] = set()
        self._frames = 0
        self._since = time.monotonic()

    @contextmanager
    def counting(self, detector: Gst.Element, publisher: Gst.Element) -> Iterator[None]:
        stream = Stream(detector, publisher)
        with self._lock:
            self._streams.add(stream)
        try:
            yield
        finally:
            with self._lock:
                self._streams.remove(stream)
                self._count(stream)

    def report(self) -> None:
        with self._lock:
            running = [each for each in map(self._count, self._streams) if each["regions"]]
            now = time.monotonic()
            self._stream_count.set(len(self._streams))
            self._rate.set(self._frames / (now - self._since))
            self._delay.set(fmean([each["delay"] / 1e9 for each in running] or [0]))
            self._fill.set(fmean([each["batch-fill"] for each in running] or [0]))
            self._frames, self._since = 0, now

    def _count(self, stream: Stream) -> dict[str, float]:
        now = stats(stream.detector) | stats(stream.publisher)
        self._frames += now["frames"] - stream.counted.get("frames", 0)
        for name, counter in self._counters.items():
            if (more := now[name] - stream.counted.get(name, 0)) > 0:
                counter.inc(more)
        stream.counted = now
        return now
