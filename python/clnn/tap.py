"""Hands a pipeline's frames to Python."""

import threading
from collections.abc import Callable

from clnn import _gst
from clnn.gstreamer import Gst
from clnn.results import Event, Frame
from clnn.stages import element

NEVER = Gst.PadProbeType.PULL | Gst.PadProbeType.BUFFER


class Tap:
    """Calls `handle` with each frame on the streaming thread, and passes on the buffer that it
    returns. An exception goes to `fail`, and stops the stream."""

    def __init__(
        self, handle: Callable[[Frame], Gst.Buffer], fail: Callable[[BaseException], None]
    ) -> None:
        self._handle, self._fail = handle, fail
        self.thread_id: int | None = None  # Of the streaming thread.
        self._reader = element("clpythontap")

    def make_bin(self) -> Gst.Bin:
        made = Gst.Bin.new(None)
        made.add(self._reader)
        for side in ("sink", "src"):
            made.add_pad(Gst.GhostPad.new(side, self._reader.get_static_pad(side)))
        # A probe could not replace the buffer, and Python cannot write to one that it was given.
        made.get_static_pad("src").get_internal().set_chain_function_full(self._chain)
        # It is never called. The later elements take a probe to mean that any label may come.
        made.get_static_pad("src").add_probe(NEVER, lambda *_: Gst.PadProbeReturn.OK)
        return made

    def close(self) -> list[Event]:
        """Call it once the pipeline has stopped. Returns the events of the stream's end."""
        # They lead back to the pipeline, in a circle through C that the collector cannot see.
        del self._handle, self._fail
        return _gst.take_events(hash(self._reader))

    def _chain(self, pad: Gst.Pad, output: Gst.Pad, buffer: Gst.Buffer) -> Gst.FlowReturn:
        self.thread_id = threading.get_ident()
        try:
            sample = Gst.Sample.new(buffer, pad.get_current_caps(), None, None)
            return output.push(self._handle(_gst.take_frame(hash(self._reader), sample)))
        except BaseException as error:  # PyGObject would exit on this thread, at sys.exit().
            self._fail(error)
            return Gst.FlowReturn.FLUSHING
