"""Hands a pipeline's frames to Python."""

import json
import os
import threading
from collections.abc import Callable

from clnn.decoding import Json, decode_events, decode_frame
from clnn.gstreamer import Gst
from clnn.results import Event, Frame
from clnn.stages import element

NEVER = Gst.PadProbeType.PULL | Gst.PadProbeType.BUFFER


class Tap:
    """Calls `handle` with each frame on the streaming thread, and passes on the buffer that it
    returns. An exception goes to `fail`, and stops the stream.

    The results come from a clpublish, which reads every form of metadata, whoever attached it.
    """

    def __init__(
        self, handle: Callable[[Frame], Gst.Buffer], fail: Callable[[BaseException], None]
    ) -> None:
        self._handle, self._fail = handle, fail
        self.thread_id: int | None = None  # Of the streaming thread.
        # A file in memory, which unlike a pipe takes a line of any length without blocking.
        self._line = os.fdopen(os.memfd_create("clnn-results"), "r+b", buffering=0)

    def make_bin(self) -> Gst.Bin:
        publisher = element(
            "clpublish",
            file_path=f"/proc/self/fd/{self._line.fileno()}",
            add_tensor_data=True,
            add_system_timestamp=False,
            end_line=True,
        )
        made = Gst.Bin.new(None)
        made.add(publisher)
        for side in ("sink", "src"):
            made.add_pad(Gst.GhostPad.new(side, publisher.get_static_pad(side)))
        # A probe could not replace the buffer, and Python cannot write to one that it was given.
        made.get_static_pad("src").get_internal().set_chain_function_full(self._chain)
        # It is never called. The later elements take a probe to mean that any label may come.
        made.get_static_pad("src").add_probe(NEVER, lambda *_: Gst.PadProbeReturn.OK)
        return made

    def close(self) -> list[Event]:
        """Call it once the pipeline has stopped. Returns the events of the stream's end."""
        events = [event for fields in self._take_lines() for event in decode_events(fields)]
        self._line.close()
        # They lead back to the pipeline, in a circle through C that the collector cannot see.
        del self._handle, self._fail
        return events

    def _take_lines(self) -> list[Json]:
        self._line.seek(0)
        lines = self._line.readall().splitlines()
        self._line.truncate(0)
        return [json.loads(line) for line in lines]

    def _chain(self, pad: Gst.Pad, output: Gst.Pad, buffer: Gst.Buffer) -> Gst.FlowReturn:
        self.thread_id = threading.get_ident()
        try:
            # The end of a stream that has started again since comes first.
            *ends, fields = self._take_lines()
            sample = Gst.Sample.new(buffer, pad.get_current_caps(), None, None)
            frame = decode_frame(fields, sample)
            frame.events[:0] = [event for end in ends for event in decode_events(end)]
            return output.push(self._handle(frame))
        except BaseException as error:  # PyGObject would exit on this thread, at sys.exit().
            self._fail(error)
            return Gst.FlowReturn.FLUSHING
