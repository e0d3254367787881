#!/usr/bin/python3
"""Prints what a pipeline finds in each frame. It needs PyGObject alone.

The pipeline ends in `appsink name=results`:
  read_metadata.py "filesrc location=a.mp4 ! decodebin ! cldetect model=m.onnx
                    ! appsink name=results"
"""

import itertools
import json
import sys
from collections.abc import Iterator
from typing import Any

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402


def results_of(buffer: Gst.Buffer) -> dict[str, Any]:
    """The frame's results, with the fields of clpublish's JSON."""
    meta = buffer.get_custom_meta("GstClnnResultsMeta")
    if meta is None:
        return {"objects": []}
    return json.loads(meta.get_structure().get_value("results").get_property("json"))


def print_results(sink: Gst.Element, frames: Iterator[int]) -> Gst.FlowReturn:
    sample = sink.emit("pull-sample")
    if sample is None:
        return Gst.FlowReturn.FLUSHING
    results, frame = results_of(sample.get_buffer()), next(frames)
    for found in results["objects"]:
        if "detection" not in found:  # The frame's own labels.
            continue
        line = "{} at {x},{y} {w}x{h}".format(found.get("roi_type", ""), **found)
        if "id" in found:
            line += f", track {found['id']}"
        if "keypoints" in found:
            line += f", {len(found['keypoints'])} keypoints"
        print(f"frame {frame}: {line}")
    for zone in results.get("zones", []):
        print(f"frame {frame}: {zone['inside']} in {zone['zone_id']}")
    return Gst.FlowReturn.OK


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("Usage: read_metadata.py PIPELINE")
    Gst.init([])
    try:
        pipeline = Gst.parse_launch(sys.argv[1])
    except GLib.Error as error:
        sys.exit(error.message)
    sink = pipeline.get_by_name("results")
    if sink is None:
        sys.exit("The pipeline needs `appsink name=results`")
    sink.set_property("emit-signals", True)
    sink.connect("new-sample", print_results, itertools.count())
    pipeline.set_state(Gst.State.PLAYING)
    end = pipeline.get_bus().timed_pop_filtered(
        Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR
    )
    pipeline.set_state(Gst.State.NULL)
    if end.type == Gst.MessageType.ERROR:
        sys.exit(end.parse_error()[0].message)


if __name__ == "__main__":
    main()
