"""What is known about a picture, in its pixels. The binding fills the fields in their order."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clnn.process import refuse_after_fork

if TYPE_CHECKING:
    from clnn.gstreamer import Gst


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class RotatedBox(NamedTuple):
    center_x: float
    center_y: float
    width: float
    height: float
    rotation: float  # Radians, clockwise.


class Keypoint(NamedTuple):
    name: str | None
    x: float
    y: float
    confidence: float


@dataclass
class Attribute:
    """What a second model says: a class or a text in `label`, or an embedding."""

    label: str = ""
    confidence: float | None = None
    label_id: int | None = None
    embedding: NDArray[np.float32] | None = None
    settled: str | None = None  # On a track: the vote of its readings so far.
    value: float | None = None  # Such as an age. `label` then holds it as text.


@dataclass
class Mask:
    """A grid of cells, stretched over a box."""

    box: Box
    cells: NDArray[np.uint8]

    def on(self, frame: "Frame | Result") -> NDArray[np.uint8]:
        """Each pixel's cell, as [height, width]; 0 outside the box."""
        return _spread(self.cells, self.box, frame)


@dataclass
class Map:
    """A grid of values, stretched over a box."""

    model: str
    kind: str  # "depth", where larger is nearer, or "matte", from 0 to 1 on the subject.
    box: Box
    values: NDArray[np.float32]

    def on(self, frame: "Frame | Result") -> NDArray[np.float32]:
        """Each pixel's nearest value, as [height, width]; 0 outside the box."""
        return _spread(self.values, self.box, frame)


def _spread(cells: NDArray[Any], box: Box, frame: "Frame | Result") -> NDArray[Any]:
    height, width = cells.shape
    rows = (np.arange(frame.height) + 0.5 - box.y) * height / box.height
    columns = (np.arange(frame.width) + 0.5 - box.x) * width / box.width
    rows = np.floor(rows).clip(-1, height).astype(int) + 1
    columns = np.floor(columns).clip(-1, width).astype(int) + 1
    return np.pad(cells, 1).take(columns, axis=1).take(rows, axis=0)


@dataclass
class Segmentation:
    model: str
    classes: Mask
    labels: dict[int, str]  # Of the classes that occur.


@dataclass(kw_only=True)
class Findings:
    """What models say about an object, or about a frame as a whole."""

    attributes: dict[str, Attribute] = field(default_factory=dict)
    segmentations: list[Segmentation] = field(default_factory=list)
    maps: list[Map] = field(default_factory=list)
    # By the output's name. Where an earlier model has used that, by MODEL/NAME.
    tensors: dict[str, NDArray[Any]] = field(default_factory=dict)


@dataclass
class Object(Findings):
    label: str
    box: Box
    confidence: float | None = None
    label_id: int | None = None
    track_id: int | None = None
    region_id: int | None = None  # Tells a frame's objects apart. None until it is attached.
    parent_id: int | None = None  # The region_id of the object in which it was found.
    predicted: bool = False  # By the tracker, on a frame that the detector skipped.
    rotated_box: RotatedBox | None = None
    keypoints: list[Keypoint] = field(default_factory=list)
    mask: Mask | None = None  # 1 on the object.
    zones: list[str] = field(default_factory=list)
    dwell_seconds: dict[str, float] = field(default_factory=dict)  # By zone.
    crossings: dict[str, int] = field(default_factory=dict)  # On this frame: 1 or -1, by tripwire.
    settled_label: str | None = None  # The vote of the track's labels so far.
    position_m: tuple[float, float] | None = None  # On the ground of clzones.
    speed_mps: float | None = None


@dataclass
class Result(Findings):
    """What a Model found in one picture. A classifier's attribute is named "class", a text
    recogniser's "text", and an embedding "embedding"."""

    width: int
    height: int
    objects: list[Object]  # Best first.


@dataclass(frozen=True)
class Event:
    """What cltrack or clzones reports once. Times are the stream's, in seconds."""

    type: Literal[
        "crossing", "visit", "track", "wrong_way", "loitering", "crowding", "crowding_end"
    ]
    start: float
    end: float
    duration: float
    zone: str | None = None
    tripwire: str | None = None
    track_id: int | None = None
    label: str | None = None  # The track's settled class.
    direction: int | None = None  # At a tripwire: 1 or -1.
    speed_mps: float | None = None
    objects: int | None = None  # Of a crowd: the most that were inside.
    attributes: dict[str, str] = field(default_factory=dict)  # Settled classes and texts.


class Zone(NamedTuple):
    inside: int
    entered: int


class Tripwire(NamedTuple):
    forward: int
    backward: int


@dataclass
class Frame(Findings):
    """It holds the decoder's buffer, so keep its objects rather than many frames."""

    number: int
    timestamp_ns: int | None
    width: int
    height: int
    skipped: bool  # The detector did not run on it.
    objects: list[Object]
    zones: dict[str, Zone]
    tripwires: dict[str, Tripwire]
    sample: "Gst.Sample" = field(repr=False)
    # The same counts, by the zone's or the tripwire's id and then by label.
    zone_classes: dict[str, dict[str, Zone]] = field(default_factory=dict)
    tripwire_classes: dict[str, dict[str, Tripwire]] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)

    def pixels(self) -> NDArray[np.uint8]:
        """A copy of the picture, as RGB in [height, width, 3]."""
        from clnn.gstreamer import Gst, GstVideo

        refuse_after_fork()
        # GPU memory can be mapped too, but the converter takes no caps that name it.
        caps = Gst.Caps.from_string(self.sample.get_caps().get_structure(0).to_string())
        rgb = GstVideo.video_convert_sample(
            Gst.Sample.new(self.sample.get_buffer(), caps, None, None),
            Gst.Caps.from_string(
                f"video/x-raw,format=RGBx,width={self.width},height={self.height}"
            ),
            Gst.CLOCK_TIME_NONE,
        ).get_buffer()
        layout = GstVideo.buffer_get_video_meta(rgb)
        offset, stride = (layout.offset[0], layout.stride[0]) if layout else (0, 4 * self.width)
        data = rgb.extract_dup(0, rgb.get_size())
        shape = (self.height, self.width, 3)
        return np.ndarray(shape, np.uint8, data, offset, (stride, 4, 1)).copy()


@dataclass(frozen=True)
class Moment:
    """A frame or an object that a search has found."""

    score: float  # The cosine of its embedding and the query's.
    source: str  # A file's path, or a camera's name.
    seconds: float  # In the stream.
    time: float | None  # From a camera, in seconds since 1970.
    label: str | None  # None for a whole frame.
    track_id: int | None
    box: Box
    jpeg: bytes = field(repr=False)  # A small picture of it.
