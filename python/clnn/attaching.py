"""Puts objects on a buffer as regions, in the form that docs/metadata.md gives."""

from collections.abc import Iterable

from clnn.gstreamer import Error, GObject, Gst, GstVideo
from clnn.results import Frame, Object


def with_objects(frame: Frame, objects: Iterable[Object]) -> Gst.Buffer:
    """A buffer that shares the frame's pixels, and also has these objects or what they add."""
    buffer = frame.sample.get_buffer()
    buffer = buffer.copy_region(
        Gst.BufferCopyFlags.FLAGS
        | Gst.BufferCopyFlags.TIMESTAMPS
        | Gst.BufferCopyFlags.META
        | Gst.BufferCopyFlags.MEMORY,
        0,
        buffer.get_size(),
    )
    next_id = max((each.region_id or 0 for each in frame.objects), default=-1) + 1
    for found in objects:
        if found.region_id is None:
            region = add_region(buffer, found, next_id)
            next_id += 1
        else:
            region = GstVideo.buffer_get_video_region_of_interest_meta_id(buffer, found.region_id)
            if region is None:
                raise Error(f"The frame has no region {found.region_id}. A new object has None")
        add_findings(region, found)
    return buffer


def add_region(
    buffer: Gst.Buffer, found: Object, region_id: int
) -> GstVideo.VideoRegionOfInterestMeta:
    if found.mask or found.keypoints or found.rotated_box or found.tensors or found.segmentations:
        raise Error("Masks, keypoints, rotated boxes and tensors cannot be attached from Python")
    x, y, width, height = found.box
    left, top = max(round(x), 0), max(round(y), 0)
    right, bottom = max(round(x + width), left), max(round(y + height), top)
    region = GstVideo.buffer_add_video_region_of_interest_meta(
        buffer, found.label, left, top, right - left, bottom - top
    )
    region.id = region_id
    region.parent_id = -1 if found.parent_id is None else found.parent_id
    region.add_param(parameter("detection", confidence=found.confidence, label_id=found.label_id))
    return region


def add_findings(region: GstVideo.VideoRegionOfInterestMeta, found: Object) -> None:
    # Of a region's tracks the last counts, and of its attributes with one name the first.
    if found.track_id is not None:
        region.add_param(parameter("object_id", id=found.track_id))
    for name, attribute in found.attributes.items():
        if attribute.embedding is None:
            region.add_param(
                parameter(
                    "classification",
                    attribute_name=name,
                    label=attribute.label,
                    label_id=attribute.label_id,
                    confidence=attribute.confidence,
                )
            )


FIELD_TYPES = {
    "attribute_name": (GObject.TYPE_STRING, str),
    "confidence": (GObject.TYPE_DOUBLE, float),
    "id": (GObject.TYPE_INT, int),
    "label": (GObject.TYPE_STRING, str),
    "label_id": (GObject.TYPE_INT, int),
}


def parameter(name: str, **fields: object) -> Gst.Structure:
    structure = Gst.Structure.new_empty(name)
    for key, value in fields.items():
        if value is not None:
            gtype, convert = FIELD_TYPES[key]
            structure.set_value(key, GObject.Value(gtype, convert(value)))
    return structure
