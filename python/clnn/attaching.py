"""Puts what a function does to a frame on its buffer, through gst/meta/attacher.cpp."""

import json
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clnn.gstreamer import Error, GLib, GObject, Gst
from clnn.results import Attribute, Box, Findings, Frame, Mask, Object, Segmentation

Json = dict[str, Any]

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
        self._arrays = bytearray()

    def attach(self, returned: object) -> Gst.Buffer:
        """A buffer that shares the frame's pixels, with its results as they are now."""
        frame, before = self._frame, self._before
        objects = [self._object(each) for each in self._objects_with(returned)]
        refuse_changes(before, frame, READ_ONLY_OF_FRAME)
        fields = self._findings(before, frame)
        if not fields and objects == [{"region_id": each} for each in self._old]:
            return frame.sample.get_buffer()
        fields |= {"width": frame.width, "height": frame.height, "objects": objects}
        try:
            text = json.dumps(fields, allow_nan=False, default=lambda array: array.tolist())
        except ValueError as error:
            raise Error("A box, keypoint or confidence to attach is not a finite number") from error
        attacher = GObject.new(GObject.type_from_name("GstClnnAttacher"))
        causes: list[str] = []
        attacher.connect("refused", lambda _, cause: causes.append(cause))
        arrays = GLib.Bytes.new(bytes(self._arrays))
        buffer = attacher.emit("attach", frame.sample.get_buffer(), text, arrays)
        if causes:
            raise Error(causes[0])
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

    def _object(self, found: Object) -> Json:
        """Only the fields that have changed."""
        old = self._old.get(found.region_id)
        if old:
            refuse_changes(old, found, READ_ONLY_OF_OBJECT)
        else:
            old = Object("", Box(0, 0, 0, 0))
        fields = {"region_id": found.region_id} | self._findings(old, found)
        for name in PLAIN_FIELDS:
            if not is_same(getattr(old, name), getattr(found, name)):
                fields[name] = getattr(found, name)
        if not is_same(old.mask, found.mask):
            fields["mask"] = found.mask and self._mask(found.mask)
        return fields

    def _findings(self, old: Findings, new: Findings) -> Json:
        """The lists that have changed. In them, its name or index stands for an item that stays."""
        fields: Json = {}
        if not is_same(old.attributes, new.attributes):
            fields["attributes"] = [
                name if is_same(old.attributes.get(name), each) else self._attribute(name, each)
                for name, each in new.attributes.items()
            ]
        if not is_same(old.segmentations, new.segmentations):
            fields["segmentations"] = [
                self._segmentation(each, old.segmentations) for each in new.segmentations
            ]
        if not is_same(old.tensors, new.tensors):
            fields["tensors"] = [
                list(old.tensors).index(name)
                if is_same(old.tensors.get(name), each)
                else {"name": name, "array": self._tensor(each)}
                for name, each in new.tensors.items()
            ]
        return fields

    def _attribute(self, name: str, attribute: Attribute) -> Json:
        if not isinstance(attribute, Attribute):
            raise Error(f"attributes[{name!r}] must be a clnn.Attribute")
        embedding = None if attribute.embedding is None else self._array(attribute.embedding)
        return vars(attribute) | {"name": name, "embedding": embedding}

    def _segmentation(self, found: Segmentation, old: list[Segmentation]) -> Json | int:
        for index, each in enumerate(old):
            if is_same(each, found):
                return index
        count = int(found.classes.cells.max(initial=0)) + 1
        return {
            "model": found.model,
            "classes": self._mask(found.classes),
            "labels": [found.labels.get(number, "") for number in range(count)],
        }

    def _mask(self, mask: Mask) -> Json:
        cells = np.asarray(mask.cells)
        if cells.ndim != 2 or not np.array_equal(cells, cells.astype(np.uint8)):
            raise Error("A mask's cells must be rows of whole numbers from 0 to 255")
        return {"box": mask.box, "cells": self._array(cells, np.uint8)}

    def _tensor(self, values: ArrayLike) -> Json:
        whole = np.asarray(values).dtype.kind in "biu"
        return self._array(values, np.int64 if whole else np.float32)

    def _array(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Json:
        array = np.asarray(values, dtype)
        start = len(self._arrays)
        self._arrays += array.tobytes()
        return {
            "type": array.dtype.name,
            "shape": array.shape,
            "start": start,
            "bytes": array.nbytes,
        }
