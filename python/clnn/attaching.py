"""Puts what a function adds to a frame on its buffer, through gst/meta/attacher.cpp."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clnn.gstreamer import Error, GLib, GObject, Gst
from clnn.results import Findings, Frame, Mask, Object

Json = dict[str, Any]


def parts_of(findings: Findings) -> Iterator[object]:
    yield from findings.attributes.values()
    yield from findings.segmentations
    yield from findings.tensors.values()


class Additions:
    """Make it before the function sees the frame, so that it can tell what is new."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        # By identity, as arrays have no plain equality. Holding them keeps their ids unique.
        self._old = {
            each.region_id: {id(part): part for part in (*parts_of(each), each.mask)}
            for each in frame.objects
        }
        self._old_keypoints = {each.region_id: list(each.keypoints) for each in frame.objects}
        self._old_of_frame = {id(part): part for part in parts_of(frame)}
        self._arrays = bytearray()

    def attach(self, objects: Iterable[Object] | None) -> Gst.Buffer:
        """A buffer that shares the frame's pixels, with these objects or what they add."""
        frame = self._frame
        described = [self._object(each) for each in objects or ()]
        own = self._findings(frame, self._old_of_frame)
        if not described and not any(own.values()):
            return frame.sample.get_buffer()
        fields = own | {"width": frame.width, "height": frame.height, "objects": described}
        try:
            text = json.dumps(fields, allow_nan=False, default=np.generic.item)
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

    def _object(self, found: Object) -> Json:
        old = self._old.get(found.region_id, {})
        moved = found.keypoints != self._old_keypoints.get(found.region_id)
        plain = ("label", "box", "confidence", "label_id", "track_id", "region_id", "parent_id")
        return {
            **{name: getattr(found, name) for name in plain},
            "rotated_box": found.rotated_box,
            "keypoints": found.keypoints if moved else [],
            "mask": self._mask(found.mask) if found.mask and id(found.mask) not in old else None,
            **self._findings(found, old),
        }

    def _findings(self, findings: Findings, old: dict[int, object]) -> Json:
        return {
            "attributes": [
                {
                    "name": name,
                    "label": each.label,
                    "label_id": each.label_id,
                    "confidence": each.confidence,
                    "embedding": None if each.embedding is None else self._array(each.embedding),
                }
                for name, each in findings.attributes.items()
                if id(each) not in old
            ],
            "segmentations": [
                {
                    "model": each.model,
                    "classes": self._mask(each.classes),
                    "labels": [
                        each.labels.get(number, "")
                        for number in range(int(each.classes.cells.max(initial=0)) + 1)
                    ],
                }
                for each in findings.segmentations
                if id(each) not in old
            ],
            "tensors": [
                {"name": name, "array": self._tensor(each)}
                for name, each in findings.tensors.items()
                if id(each) not in old
            ],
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
