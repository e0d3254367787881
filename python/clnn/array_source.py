"""Arrays as the source of a Pipeline."""

from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from clnn.errors import Error
from clnn.gstreamer import Gst
from clnn.pictures import CHANNEL_COUNTS, as_picture
from clnn.stages import element

FORMATS = {1: ("GRAY8", "GRAY8"), 3: ("RGB", "BGR"), 4: ("RGBx", "BGRx")}
ROW_ALIGNMENT = 4


class Arrays:
    """Pictures as for Model, as a video of `fps` frames a second. They may differ in size, and are
    copied and taken only as the pipeline needs them, on a thread of GStreamer's."""

    def __init__(
        self, pictures: Iterable[ArrayLike], *, fps: float = 30, bgr: bool = False
    ) -> None:
        if not 0 < fps <= 10_000:
            raise Error(f"fps must be above 0 and at most 10000, not {fps}")
        if isinstance(pictures, np.ndarray) and (
            pictures.ndim == 2 or (pictures.ndim == 3 and pictures.shape[2] in CHANNEL_COUNTS)
        ):
            pictures = [pictures]
        self._pictures = enumerate(pictures)
        self._rate = Fraction(fps).limit_denominator(10_000)
        self._bgr = bgr

    def make_element(self, fail: Callable[[BaseException], None]) -> Gst.Element:
        def feed(source: Gst.Element, _wanted_bytes: int) -> None:
            try:
                if numbered := next(self._pictures, None):
                    source.emit("push-sample", self._sample(*numbered))
                    return
            except BaseException as error:  # PyGObject would print it, and the stream would stall.
                fail(error)
            source.emit("end-of-stream")

        source = element("appsrc", format="time")
        source.connect("need-data", feed)
        return source

    def _sample(self, number: int, given: ArrayLike) -> Gst.Sample:
        picture = as_picture(given)
        height, width, channels = picture.shape
        rows = picture.reshape(height, width * channels)
        if padding := -rows.shape[1] % ROW_ALIGNMENT:
            rows = np.pad(rows, ((0, 0), (0, padding)))
        buffer = Gst.Buffer.new_wrapped(rows.tobytes())
        buffer.pts = int(number * Gst.SECOND / self._rate)
        buffer.duration = int(Gst.SECOND / self._rate)
        caps = (
            f"video/x-raw,format={FORMATS[channels][self._bgr]},width={width},height={height},"
            f"framerate={self._rate.numerator}/{self._rate.denominator}"
        )
        return Gst.Sample.new(buffer, Gst.Caps.from_string(caps), None, None)
