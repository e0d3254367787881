"""Turns a line of clpublish's JSON into a Frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clnn.gstreamer import Gst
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

Json = dict[str, Any]

TYPES = {"FP32": np.float32, "I64": np.int64, "U8": np.uint8}
# An object's other fields that hold a JSON object are its attributes.
NOT_ATTRIBUTES = {"detection", "rotated_box"}


def decode_frame(fields: Json, sample: Gst.Sample) -> Frame:
    size = fields["resolution"]
    # The frame's own classes come as an object with no region.
    own: Json = next((each for each in fields["objects"] if "region_id" not in each), {})
    return Frame(
        number=fields["frame"],
        timestamp_ns=fields.get("timestamp"),
        width=size["width"],
        height=size["height"],
        skipped=fields.get("skipped", False),
        objects=[decode_object(each, size) for each in fields["objects"] if each is not own],
        zones={z["zone_id"]: Zone(z["inside"], z["entered"]) for z in fields.get("zones", [])},
        tripwires={
            line["tripwire_id"]: Tripwire(line["forward"], line["backward"])
            for line in fields.get("tripwires", [])
        },
        attributes=decode_attributes(own) | decode_embeddings(fields),
        segmentations=decode_segmentations(fields, size),
        maps=decode_maps(fields, size),
        tensors=decode_raw_tensors(fields),
        sample=sample,
        zone_classes={
            zone["zone_id"]: {label: Zone(**n) for label, n in zone.get("classes", {}).items()}
            for zone in fields.get("zones", [])
        },
        tripwire_classes={
            line["tripwire_id"]: {
                label: Tripwire(**n) for label, n in line.get("classes", {}).items()
            }
            for line in fields.get("tripwires", [])
        },
        events=decode_events(fields),
    )


def decode_events(fields: Json) -> list[Event]:
    return [
        Event(
            type=each["type"],
            start=each["start_sec"],
            end=each["end_sec"],
            duration=each["duration_sec"],
            zone=each.get("zone_id"),
            tripwire=each.get("tripwire_id"),
            track_id=each.get("track_id"),
            label=each.get("label"),
            direction=each.get("direction"),
            speed_mps=each.get("speed_mps"),
            objects=each.get("objects"),
            attributes={name: it["label"] for name, it in each.get("attributes", {}).items()},
        )
        for each in fields.get("events", [])
    ]


def decode_object(fields: Json, size: Json) -> Object:
    turned = fields.get("rotated_box")
    masks = tensors_of(fields, "instance_segmentation")
    return Object(
        label=fields.get("roi_type", ""),
        box=Box(fields["x"], fields["y"], fields["w"], fields["h"]),
        confidence=fields["detection"].get("confidence"),
        label_id=fields["detection"].get("label_id"),
        track_id=fields.get("id"),
        region_id=fields["region_id"],
        parent_id=fields.get("parent_id"),
        predicted=fields.get("predicted", False),
        rotated_box=turned
        and RotatedBox(*(turned[key] for key in ("center_x", "center_y", "w", "h", "rotation"))),
        keypoints=[
            Keypoint(point.get("name"), point["x"], point["y"], point["confidence"])
            for point in fields.get("keypoints", [])
        ],
        mask=decode_mask(masks[0], size) if masks else None,
        zones=fields.get("zone_violations", []),
        dwell_seconds={d["zone_id"]: d["dwell_time_sec"] for d in fields.get("dwell_times", [])},
        crossings={c["tripwire_id"]: c["direction"] for c in fields.get("tripwire_crossings", [])},
        settled_label=fields.get("settled_label"),
        position_m=tuple(fields["position_m"]) if "position_m" in fields else None,
        speed_mps=fields.get("speed_mps"),
        attributes=decode_attributes(fields) | decode_embeddings(fields),
        segmentations=decode_segmentations(fields, size),
        maps=decode_maps(fields, size),
        tensors=decode_raw_tensors(fields),
    )


def decode_attributes(fields: Json) -> dict[str, Attribute]:
    return {
        name.removeprefix("attribute:"): Attribute(
            value.get("label", ""),
            value.get("confidence"),
            value.get("label_id"),
            settled=value.get("settled"),
        )
        for name, value in fields.items()
        if isinstance(value, dict) and name not in NOT_ATTRIBUTES
    }


def tensors_of(fields: Json, kind: str) -> list[Json]:
    return [tensor for tensor in fields["tensors"] if tensor["type"] == kind]


def decode_array(tensor: Json) -> NDArray[Any]:
    return np.array(tensor["data"], TYPES[tensor["precision"]]).reshape(tensor["dims"])


def decode_embeddings(fields: Json) -> dict[str, Attribute]:
    return {
        tensor["name"]: Attribute(embedding=decode_array(tensor))
        for tensor in tensors_of(fields, "embedding")
    }


def decode_raw_tensors(fields: Json) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}
    for tensor in tensors_of(fields, "raw"):
        name, model = tensor["layer_name"], tensor.get("model_name", "")
        while name in arrays:
            name = f"{model}/{name}"
        arrays[name] = decode_array(tensor)
    return arrays


def decode_area(tensor: Json, size: Json) -> Box:
    edges = tensor["bounding_box"]
    left, right = (edges[key] * size["width"] for key in ("x_min", "x_max"))
    top, bottom = (edges[key] * size["height"] for key in ("y_min", "y_max"))
    return Box(left, top, right - left, bottom - top)


def decode_mask(tensor: Json, size: Json) -> Mask:
    return Mask(decode_area(tensor, size), decode_array(tensor))


def decode_maps(fields: Json, size: Json) -> list[Map]:
    return [
        Map(each.get("model_name", ""), each["name"], decode_area(each, size), decode_array(each))
        for each in tensors_of(fields, "map")
    ]


def decode_segmentations(fields: Json, size: Json) -> list[Segmentation]:
    masks = tensors_of(fields, "semantic_segmentation")
    return [
        Segmentation(
            tensor.get("model_name", ""),
            decode_mask(tensor, size),
            {each["label_id"]: each.get("label", "") for each in summary["classes"]},
        )
        for tensor, summary in zip(masks, fields.get("segmentations", []), strict=True)
    ]
