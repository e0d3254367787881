"""What is to be done, and to which sources. These values travel to the workers."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from clnn import _gst
from clnn.errors import Error
from clnn.gstreamer import Gst
from clnn.stages import element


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
    identity: str  # When the folder was listed.


@dataclass(frozen=True)
class Camera:
    key: str
    uri: str = field(repr=False)  # It may hold a password.
    # From a site file: its elements with their properties, from the source on.
    stages: tuple[tuple[str, dict[str, str]], ...] = field(default=(), repr=False)


Source = File | Camera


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
        scheme = match[2].partition(":")[0].lower()
        if scheme == "file" or not Gst.uri_protocol_is_supported(Gst.URIType.SRC, scheme):
            raise Error(f"{listing}:{number}: no installed plugin plays a camera at {scheme}://")
        cameras[match[1]] = Camera(match[1], match[2])
    if not cameras:
        raise Error(f"{listing} names no camera")
    return list(cameras.values())


def read_site(file: Path) -> list[Camera]:
    """The index is left to `clnn serve`, as its database cannot be shared between machines."""
    cameras = []
    for name, stages in _gst.read_site(file).items():
        if "uri" not in stages[0][1]:
            raise Error(f"{file}: {name} is a file. The cluster takes those as a folder")
        kept = tuple(each for each in stages if each[0] not in ("clindex", "fakesink"))
        cameras.append(Camera(name, stages[0][1]["uri"], kept))
    return cameras
