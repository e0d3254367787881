"""Runs gst-clnn's GStreamer elements, and gives their results as dataclasses and NumPy arrays."""

from clnn.gstreamer import Error
from clnn.pipeline import Pipeline
from clnn.results import (
    Attribute,
    Box,
    Event,
    Frame,
    Keypoint,
    Map,
    Mask,
    Object,
    RotatedBox,
    Segmentation,
    Tripwire,
    Zone,
)
from clnn.stages import element, stats, video

__all__ = [
    "Attribute",
    "Box",
    "Error",
    "Event",
    "Frame",
    "Keypoint",
    "Map",
    "Mask",
    "Object",
    "Pipeline",
    "RotatedBox",
    "Segmentation",
    "Tripwire",
    "Zone",
    "element",
    "stats",
    "video",
]
