"""Runs ONNX models on OpenCL devices: on arrays with Model, and on video with Pipeline."""

import ctypes
from importlib import import_module
from typing import TYPE_CHECKING

from clnn.errors import Error
from clnn.model import Model, Network
from clnn.results import (
    Attribute,
    Box,
    Event,
    Frame,
    Keypoint,
    Map,
    Mask,
    Moment,
    Object,
    Result,
    RotatedBox,
    Segmentation,
    Tripwire,
    Zone,
)

# Debian's GStreamer brings libunwind into the process. The plugin would throw exceptions with that,
# and the C++ library, once NumPy has loaded it, with libgcc. The mix crashes, so libgcc goes first.
ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)

# These need GStreamer, so they are imported at their first use.
_VIDEO_MODULES = {
    "Arrays": "array_source",
    "Index": "index",
    "Pipeline": "pipeline",
    "element": "stages",
    "stats": "stages",
    "video": "stages",
}

if TYPE_CHECKING:
    from clnn.array_source import Arrays
    from clnn.index import Index
    from clnn.pipeline import Pipeline
    from clnn.stages import element, stats, video
else:

    def __getattr__(name: str) -> object:
        if name not in _VIDEO_MODULES:
            raise AttributeError(f"module 'clnn' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"clnn.{_VIDEO_MODULES[name]}"), name)
        return globals()[name]


__all__ = [
    "Arrays",
    "Attribute",
    "Box",
    "Error",
    "Event",
    "Frame",
    "Index",
    "Keypoint",
    "Map",
    "Mask",
    "Model",
    "Moment",
    "Network",
    "Object",
    "Pipeline",
    "Result",
    "RotatedBox",
    "Segmentation",
    "Tripwire",
    "Zone",
    "element",
    "stats",
    "video",
]
