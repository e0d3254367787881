"""Puts what a function does to a frame on its buffer, through python/binding/changes.cpp."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from clnn import _gst
from clnn.errors import Error
from clnn.gstreamer import Gst
from clnn.results import Attribute, Box, Findings, Frame, Mask, Object, Segmentation

Fields = dict[str, Any]

SHARED_PIXELS = (
    Gst.BufferCopyFlags.FLAGS
    | Gst.BufferCopyFlags.TIMESTAMPS
    | Gst.BufferCopyFlags.META
    | Gst.BufferCopyFlags.MEMORY
)
PLAIN_FIELDS = (
    "label",
    "box",
    "confidence",
    "label_id",
    "track_id",
    "parent_id",
    "rotated_box",
    "keypoints",
)
READ_ONLY_OF_OBJECT = (
    "predicted",
    "zones",
    "dwell_seconds",
    "crossings",
    "maps",
    "settled_label",
    "position_m",
    "speed_mps",
)
READ_ONLY_OF_FRAME = (
    "number",
    "timestamp_ns",
    "width",
    "height",
    "skipped",
    "zones",
    "tripwires",
    "zone_classes",
    "tripwire_classes",
    "events",
    "maps",
)


def is_same(old: Any, new: Any) -> bool:
    """As ==, which arrays do not answer with a truth value."""
    if isinstance(old, np.ndarray) or isinstance(new, np.ndarray):
        return old is not None and new is not None and np.array_equal(old, new, equal_nan=True)
    if is_dataclass(old):
        return type(old) is type(new) and is_same(vars(old), vars(new))
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(is_same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_same, old, new))
    return bool(old == new)


def refuse_changes(old: Findings, new: Findings, names: Iterable[str]) -> None:
    for name in names:
        if not is_same(getattr(old, name), getattr(new, name)):
            raise Error(f"A function cannot change {type(old).__name__}.{name}")


def objects_in(given: object, what: str) -> list[Object]:
    items = list(given) if isinstance(given, Iterable) else None
    if items is None or not all(isinstance(each, Object) for each in items):
        held = f" of {type(items[0]).__name__}" if items else ""
        raise Error(f"{what} must be a list of clnn.Object, not this {type(given).__name__}{held}")
    return items


class Changes:
    """Make it before the function sees the frame, so that it can tell what has changed."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._before = deepcopy(frame, {id(frame.sample): frame.sample})
        self._old = {each.region_id: each for each in self._before.objects}

    def attach(self, returned: object) -> Gst.Buffer:
        """A buffer that shares the frame's pixels, with its results as they are now."""
        frame, before = self._frame, self._before
        objects = [self._object(each) for each in self._objects_with(returned)]
        refuse_changes(before, frame, READ_ONLY_OF_FRAME)
        fields = changed_findings(before, frame)
        if not fields and objects == [{"region_id": each} for each in self._old]:
            return frame.sample.get_buffer()
        original = frame.sample.get_buffer()
        buffer = original.copy_region(SHARED_PIXELS, 0, original.get_size())
        _gst.attach(
            hash(original), hash(buffer), frame.width, frame.height, fields | {"objects": objects}
        )
        return buffer

    def _objects_with(self, returned: object) -> list[Object]:
        """The frame's objects. A returned one takes the place of that with its region_id."""
        # First, as a generator changes the frame only while it runs.
        given = [] if returned is None else objects_in(returned, "What a function returns")
        listed = objects_in(self._frame.objects, "frame.objects")
        if 0 < len(given) < len(listed) == len(self._old) and all(
            is_same(self._old.get(each.region_id), each) for each in given
        ):
            raise Error(
                "A function returned some of the frame's objects unchanged, which removes no "
                "others. To remove objects, assign those that stay to frame.objects"
            )
        merged: dict[object, Object] = {}
        for group in (listed, given):
            seen: dict[object, Object] = {}
            for each in group:
                key = ("new", id(each)) if each.region_id is None else each.region_id
                if seen.setdefault(key, each) is not each:
                    raise Error(f"Two objects have the region_id {key}. A new object has None")
            merged |= seen
        return list(merged.values())

    def _object(self, found: Object) -> Fields:
        """Only the fields that have changed."""
        old = self._old.get(found.region_id)
        if old:
            refuse_changes(old, found, READ_ONLY_OF_OBJECT)
        else:
            old = Object("", Box(0, 0, 0, 0))
        fields = {"region_id": found.region_id} | changed_findings(old, found)
        for name in PLAIN_FIELDS:
            if not is_same(getattr(old, name), getattr(found, name)):
                fields[name] = getattr(found, name)
        if not is_same(old.mask, found.mask):
            fields["mask"] = found.mask and in_bytes(found.mask)
        return fields


def changed_findings(old: Findings, new: Findings) -> Fields:
    """The lists that have changed. Each holds an old item's index, or a name and a new value."""
    fields: Fields = {}
    if not is_same(old.attributes, new.attributes):
        for name, each in new.attributes.items():
            if not isinstance(each, Attribute):
                raise Error(f"attributes[{name!r}] must be a clnn.Attribute")
        fields["attributes"] = changed_items(old.attributes, new.attributes)
    if not is_same(old.segmentations, new.segmentations):
        fields["segmentations"] = [
            changed_segmentation(each, old.segmentations) for each in new.segmentations
        ]
    if not is_same(old.tensors, new.tensors):
        fields["tensors"] = changed_items(old.tensors, new.tensors)
    return fields


def changed_items(old: dict[str, Any], new: dict[str, Any]) -> list[object]:
    return [
        list(old).index(name) if name in old and is_same(old[name], each) else (name, each)
        for name, each in new.items()
    ]


def changed_segmentation(found: Segmentation, old: list[Segmentation]) -> object:
    for index, each in enumerate(old):
        if is_same(each, found):
            return index
    mask = in_bytes(found.classes)
    labels = [found.labels.get(number, "") for number in range(int(mask.cells.max(initial=0)) + 1)]
    return found.model, (mask, labels)


def in_bytes(mask: Mask) -> Mask:
    cells = np.asarray(mask.cells)
    dense = np.ascontiguousarray(cells, np.uint8)
    if cells.ndim != 2 or (cells.dtype != np.uint8 and not np.array_equal(cells, dense)):
        raise Error("A mask's cells must be rows of whole numbers from 0 to 255")
    return Mask(mask.box, dense)
