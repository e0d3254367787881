"""A chain of GStreamer elements and Python functions."""

import logging
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias, TypeGuard

from numpy.typing import ArrayLike

from clnn import process
from clnn.addresses import without_secrets
from clnn.array_source import Arrays
from clnn.attaching import Changes
from clnn.errors import Error
from clnn.gstreamer import Gst
from clnn.results import Event, Frame, Object
from clnn.stages import element, is_source, parse
from clnn.tap import Tap

log = logging.getLogger("clnn")

Function = Callable[[Frame], Iterable[Object] | None]
Stage: TypeAlias = str | Gst.Element | Function | Arrays | Iterable[ArrayLike]

WRITERS = ("clpublish", "clrecord")
FRAMES_AHEAD = 2
CAUSE_LENGTH = 120
# Python handles Ctrl-C only between calls, so no wait is longer.
WAIT_NS = 200 * Gst.MSECOND


class Pipeline:
    """Stages in a row, which play once: iterate over the frames, or call run().

    A stage is an element, text in gst-launch-1.0's syntax, or a function. That gets each frame on
    a thread of GStreamer's, and may change its results and return objects to attach. The first
    stage may also be any iterable of arrays.
    """

    def __init__(self, *stages: Stage) -> None:
        process.refuse_after_fork()
        self.gst = Gst.Pipeline.new(None)
        # Once it has stopped: the visits and tracks that were open at the last frame.
        self.final_events: list[Event] = []
        self._elements: list[Gst.Element] = []
        self._taps: list[Tap] = []
        self._failure: BaseException | None = None
        self._played = self._end_wanted = self._end_sent = self._ended = False
        for stage in stages:
            self._append(stage)
        if not self._elements or not is_source(self._elements[0]):
            raise Error("A pipeline must begin with a source, such as clnn.video(path)")

    def __iter__(self) -> Iterator[Frame]:
        """Plays as fast as the frames are taken. Leaving the loop stops the pipeline."""
        frames: deque[Frame] = deque()
        # The sink holds a buffer for each of those frames, and so bounds their number.
        sink = element("appsink", max_buffers=FRAMES_AHEAD, sync=False)

        def keep(frame: Frame) -> Gst.Buffer:
            frames.append(frame)
            return frame.sample.get_buffer()

        with self._playing(self._tap(keep), sink):
            while True:
                # The frames before an error are given before it is raised.
                ended = self._has_ended(WAIT_NS if sink.get_property("eos") else 0)
                if sink.emit("try-pull-sample", 0 if ended else WAIT_NS) is not None:
                    yield frames.popleft()
                elif ended:
                    return

    def events(self) -> Iterator[Event]:
        """Plays, and gives every event, those of the stream's end too."""
        for frame in self:
            yield from frame.events
        yield from self.final_events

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
        made = self._element_of(stage)
        if made.get_parent():
            raise Error(f"{made.get_name()} is in a pipeline already. Make another element")
        if self.gst.get_by_name(made.get_name()) in self._elements:
            raise Error(f"Two stages have the name {made.get_name()}")
        self.gst.add(made)
        if self._elements and not self._elements[-1].link(made):
            raise Error(f"Cannot link {self._elements[-1].get_name()} to {made.get_name()}")
        self._elements.append(made)

    def _element_of(self, stage: Stage) -> Gst.Element:
        if isinstance(stage, str):
            return parse(stage, has_input=bool(self._elements))
        if isinstance(stage, Gst.Element):
            return stage
        if not self._elements and holds_pictures(stage):
            stage = Arrays(stage)
        if isinstance(stage, Arrays) and not self._elements:
            return stage.make_element(weakly(self._fail))
        if not callable(stage):
            raise Error(
                f"A stage is an element, text or a function, not a {type(stage).__name__}. "
                "Pass each stage by itself, and a file as clnn.video(path)"
            )
        function = stage

        def handle(frame: Frame) -> Gst.Buffer:
            changes = Changes(frame)
            return changes.attach(function(frame))

        return self._tap(handle)

    def _tap(self, handle: Callable[[Frame], Gst.Buffer]) -> Gst.Element:
        self._taps.append(Tap(handle, self._fail))
        return self._taps[-1].make_bin()

    def _fail(self, error: BaseException) -> None:
        if self._failure is None:
            self._failure = error

    @contextmanager
    def _playing(self, *last: Stage) -> Iterator[None]:
        if self._played:
            raise Error("A pipeline plays once. Make another")
        self._played = True
        with process.stopped_at_exit(self._stop):
            try:
                for stage in last:
                    self._append(stage)
                started = self.gst.set_state(Gst.State.PLAYING) != Gst.StateChangeReturn.FAILURE
                if not started and not self._has_ended(WAIT_NS):
                    raise Error("An element refused to start, and gave no cause")
                yield
            except GeneratorExit:  # The loop was left, and later frames are of no concern.
                if loss := self._stop():
                    raise loss from None
                raise
            finally:
                if loss := self._stop():
                    if self._failure is not None or sys.exception() is not None:
                        log.error("%s", loss)
                    self._fail(loss)
        if self._failure is not None:
            raise self._failure

    def _stop(self) -> Error | None:
        """Returns a writer's error, which may be that it has lost results by stopping."""
        if process.is_forked():
            return None
        # The collector may close a forgotten loop on any thread, and none can wait for itself.
        if any(tap.thread_id == threading.get_ident() for tap in self._taps):
            threading.Thread(target=lambda: process.log_loss(self._stop)).start()
            return None
        bus = self.gst.get_bus()
        self.gst.set_auto_flush_bus(False)
        self.gst.set_state(Gst.State.NULL)
        taps, self._taps = self._taps, []
        for tap in taps:
            self.final_events = tap.close()
        errors = list(iter(lambda: bus.pop_filtered(Gst.MessageType.ERROR), None))
        bus.set_flushing(True)
        losses = (describe_error(each) for each in errors if kind_of(each.src) in WRITERS)
        return next(map(Error, losses), None)

    def _send_end(self) -> None:
        # Not through the pipeline: that would hold its state lock while a source waits for a sink,
        # which needs that lock to start playing.
        for stage in self._elements:
            if stage.flags & Gst.ElementFlags.SOURCE:
                stage.send_event(Gst.Event.new_eos())

    def _has_ended(self, wait_ns: int) -> bool:
        """Takes what is on the bus. True after the end of the stream, or a failure."""
        process.refuse_after_fork()
        if self._end_wanted and not self._end_sent:
            self._end_sent = True
            # It waits for the source, which may be waiting for this thread to take a frame.
            threading.Thread(target=self._send_end).start()
        while not self._ended and (message := self.gst.get_bus().timed_pop(wait_ns)):
            wait_ns = 0
            if message.type == Gst.MessageType.LATENCY:
                self.gst.recalculate_latency()
            elif message.type == Gst.MessageType.WARNING:
                log.warning("%s", without_secrets(message.parse_warning()[0].message))
            elif message.type == Gst.MessageType.ERROR:
                self._fail(Error(describe_error(message)))
            self._ended = message.type in (Gst.MessageType.EOS, Gst.MessageType.ERROR)
        return self._ended or self._failure is not None


def holds_pictures(stage: object) -> TypeGuard[Iterable[ArrayLike]]:
    if isinstance(stage, list | tuple):
        return not any(isinstance(each, str | Gst.Element) or callable(each) for each in stage)
    return isinstance(stage, Iterable) and not isinstance(stage, bytes | Mapping)


def weakly(method: Callable[[BaseException], None]) -> Callable[[BaseException], None]:
    """An element that held its pipeline would make a circle that the collector cannot see."""
    reference = weakref.WeakMethod(method)
    return lambda error: alive(error) if (alive := reference()) else None


def kind_of(source: Gst.Object) -> str:
    factory = source.get_factory() if isinstance(source, Gst.Element) else None
    return (factory or source).get_name()


def describe_error(message: Gst.Message) -> str:
    error, details = message.parse_error()
    # GStreamer's own elements leave the cause to the details, whose first line is a place in their
    # source.
    cause = without_secrets((details or "").partition("\n")[2])
    shown = f" ({cause[:CAUSE_LENGTH]})" if cause else ""
    return f"{kind_of(message.src)}: {without_secrets(error.message)}{shown}"
