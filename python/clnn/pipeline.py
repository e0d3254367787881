"""A chain of GStreamer elements and Python functions."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from clnn.attaching import Additions
from clnn.gstreamer import Error, Gst
from clnn.results import Frame, Object
from clnn.stages import element, parse
from clnn.tap import Tap

log = logging.getLogger("clnn")

Function = Callable[[Frame], Iterable[Object] | None]
Stage: TypeAlias = str | Gst.Element | Function

FRAMES_AHEAD = 2
CAUSE_LENGTH = 120
# Python handles Ctrl-C only between calls, so no wait is longer.
WAIT_NS = 200 * Gst.MSECOND


class Pipeline:
    """Stages in a row, which play once: iterate over the frames, or call run().

    A stage is an element, text in gst-launch-1.0's syntax, or a function. That gets each frame on
    a thread of GStreamer's, and may add findings to it and return objects to attach.
    """

    def __init__(self, *stages: Stage) -> None:
        if not stages:
            raise Error("A pipeline needs a source, such as clnn.video(path)")
        self.gst = Gst.Pipeline.new(None)
        self._elements: list[Gst.Element] = []
        self._taps: list[Tap] = []
        self._failure: Exception | None = None
        self._played = self._end_wanted = self._end_sent = self._ended = False
        for stage in stages:
            self._append(stage)

    def __iter__(self) -> Iterator[Frame]:
        """Plays as fast as the frames are taken. Leaving the loop stops the pipeline."""
        frames: deque[Frame] = deque()
        # The sink holds a buffer for each of those frames, and so bounds their number.
        sink = element("appsink", max_buffers=FRAMES_AHEAD, sync=False)
        with self._playing(frames.append, sink):
            while True:
                # The frames before an error are given before it is raised.
                ended = self._has_ended(WAIT_NS if sink.get_property("eos") else 0)
                if sink.emit("try-pull-sample", 0 if ended else WAIT_NS) is not None:
                    yield frames.popleft()
                elif ended:
                    return

    def run(self) -> None:
        """Plays to the end. The last stage may be a sink, made with element(). Only functions take
        frames through Python."""
        has_sink = not self._elements[-1].srcpads
        with self._playing(*([] if has_sink else [element("fakesink")])):
            while not self._has_ended(WAIT_NS):
                pass

    def end(self) -> None:
        """Ends the stream, so that the frames under way arrive and files are finished. It does not
        block, and may be called from any thread."""
        self._end_wanted = True

    def _append(self, stage: Stage) -> None:
        if isinstance(stage, str):
            stage = parse(stage, has_input=bool(self._elements))
        elif not isinstance(stage, Gst.Element):
            stage = self._tap(stage)
        self.gst.add(stage)
        if self._elements and not self._elements[-1].link(stage):
            raise Error(f"Cannot link {self._elements[-1].get_name()} to {stage.get_name()}")
        self._elements.append(stage)

    def _tap(self, function: Function) -> Gst.Element:
        def handle(frame: Frame) -> Gst.Buffer:
            additions = Additions(frame)
            return additions.attach(function(frame))

        def fail(error: Exception) -> None:
            self._failure = self._failure or error

        self._taps.append(Tap(handle, fail))
        return self._taps[-1].make_bin()

    @contextmanager
    def _playing(self, *last: Stage) -> Iterator[None]:
        if self._played:
            raise Error("A pipeline plays once. Make another")
        self._played = True
        try:
            for stage in last:
                self._append(stage)
            self.gst.set_state(Gst.State.PLAYING)
            yield
        finally:
            self.gst.set_state(Gst.State.NULL)
            for tap in self._taps:
                tap.close()
        if self._failure:
            raise self._failure

    def _send_end(self) -> None:
        # Not through the pipeline: that would hold its state lock while a source waits for a sink,
        # which needs that lock to start playing.
        for stage in self._elements:
            if stage.flags & Gst.ElementFlags.SOURCE:
                stage.send_event(Gst.Event.new_eos())

    def _has_ended(self, wait_ns: int) -> bool:
        """Takes what is on the bus. True after the end of the stream, or a failure."""
        if self._end_wanted and not self._end_sent:
            self._end_sent = True
            # It waits for the source, which may be waiting for this thread to take a frame.
            threading.Thread(target=self._send_end).start()
        while not self._ended and (message := self.gst.get_bus().timed_pop(wait_ns)):
            wait_ns = 0
            if message.type == Gst.MessageType.LATENCY:
                self.gst.recalculate_latency()
            elif message.type == Gst.MessageType.WARNING:
                log.warning("%s", message.parse_warning()[0].message)
            elif message.type == Gst.MessageType.ERROR:
                self._failure = self._failure or Error(describe_error(message))
            self._ended = message.type in (Gst.MessageType.EOS, Gst.MessageType.ERROR)
        return self._ended or self._failure is not None


def describe_error(message: Gst.Message) -> str:
    error, details = message.parse_error()
    factory = message.src.get_factory()
    name = factory.get_name() if factory else message.src.get_name()
    # GStreamer's own elements leave the cause to the details, whose first line is a place in their
    # source. A network source's may hold credentials.
    cause = (details or "").partition("\n")[2]
    shown = f" ({cause[:CAUSE_LENGTH]})" if cause and "://" not in cause else ""
    return f"{name}: {error.message}{shown}"
