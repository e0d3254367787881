"""What is to be done, and to which sources. These values travel to the workers."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from clnn.gstreamer import Error, Gst
from clnn.stages import element

VIDEO_SUFFIXES = ".3gp .avi .flv .h264 .h265 .m2ts .m4v .mkv .mov .mp4 .mpg .mts .ts .webm .wmv"


@dataclass(frozen=True)
class Kafka:
    address: str
    topic: str
    config: Path | None  # librdkafka's settings, as JSON.


@dataclass(frozen=True)
class Job:
    model: Path
    detector_properties: dict[str, str]
    later_stages: str  # In gst-launch-1.0's syntax.
    publisher_properties: dict[str, str]
    output: Path | None
    kafka: Kafka | None

    def detector(self, **defaults: object) -> Gst.Element:
        return element("cldetect", **(defaults | self.detector_properties), model=self.model)

    def publisher(self, **settings: object) -> Gst.Element:
        return element("clpublish", **(self.publisher_properties | settings))


@dataclass(frozen=True)
class File:
    key: str  # Its path in the folder.
    path: Path


@dataclass(frozen=True)
class Camera:
    key: str
    uri: str = field(repr=False)  # It may hold a password.


Source = File | Camera


def list_files(folder: Path) -> list[File]:
    if not folder.is_dir():
        raise Error(f"{folder} is not a folder")
    files = [
        File(path.relative_to(folder).as_posix(), path.absolute())
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in VIDEO_SUFFIXES.split() and not path.is_dir()
        # macOS leaves a "._NAME" beside each file, and desktops a ".Trash".
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise Error(f"{folder} has no file that ends in one of {VIDEO_SUFFIXES}")
    return files


def read_cameras(listing: Path) -> list[Camera]:
    """Errors do not quote a line, as it may hold a password."""
    cameras: dict[str, Camera] = {}
    for number, line in enumerate(listing.read_text(encoding="utf-8-sig").splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        match = re.fullmatch(r"(\w[\w.-]*)\s+(\w+://\S+)", line.strip())
        if not match:
            raise Error(f"{listing}:{number}: write a name and a URI, as in: gate rtsp://host/live")
        if match[1] in cameras:
            raise Error(f"{listing}:{number}: another camera is called {match[1]} too")
        cameras[match[1]] = Camera(match[1], match[2])
    if not cameras:
        raise Error(f"{listing} names no camera")
    return list(cameras.values())
