"""The Python package, as an application uses it."""

import itertools
import os
import re
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from samples import RED_PICTURE, read_lines, red_square, save_clip, save_color_model

import clnn

SQUARE = clnn.Box(32, 64, 32, 32)


def test_gives_each_frame_with_its_objects_tracks_and_zones(model):
    zones = '[{"id":"all","points":[[0,0],[128,0],[128,128],[0,128]],"track-dwell-time":true}]'
    detector = clnn.element("cldetect", model=model, inference_interval="2")
    counter = clnn.element("clzones", zones=zones)
    frames = list(clnn.Pipeline(red_square(4), detector, "cltrack", counter))
    assert [(each.number, each.skipped) for each in frames] == [(n, n % 2 == 1) for n in range(4)]
    assert frames[3].timestamp_ns == 100_000_000
    assert frames[3].zones == {"all": clnn.Zone(inside=1, entered=1)}
    [found] = frames[3].objects
    assert (found.label, found.box, found.track_id, found.predicted) == ("red", SQUARE, 1, True)
    assert found.dwell_seconds == {"all": pytest.approx(0.1)}
    assert clnn.stats(detector)["inferred-frames"] == 2


def test_events_are_typed_and_the_open_ones_come_at_the_end(model):
    zones = [{"id": "all", "points": [[0, 0], [1, 0], [1, 1], [0, 1]], "max-dwell-time": 0.2}]

    def read_plate(frame):
        frame.objects[0].attributes["plate"] = clnn.Attribute("A8" if frame.number == 9 else "AB")

    stages = [
        clnn.element("cldetect", model=model),
        "cltrack",
        clnn.element("clzones", zones=zones),
    ]
    loitering, visit, track = clnn.Pipeline(red_square(10), *stages, read_plate).events()
    assert (loitering.type, track.type) == ("loitering", "track")
    assert visit == clnn.Event(
        "visit", 0, 0.3, 0.3, zone="all", track_id=1, label="red", attributes={"plate": "AB"}
    )


def test_one_frame_fills_a_quarter_of_a_batch_of_four(model):
    detector = clnn.element("cldetect", model=model, batch_size=4)
    clnn.Pipeline(red_square(), detector).run()
    assert clnn.stats(detector)["batch-fill"] == 0.25


def test_a_mask_covers_the_objects_pixels(model):
    [frame] = clnn.Pipeline(red_square(width=16), clnn.element("cldetect", model=model))
    red = frame.pixels()[..., 0] > 128
    assert red.sum() == 16 * 32
    # Its four corners are rounded.
    assert (frame.objects[0].mask.on(frame) != red).sum() <= 4


def test_gives_classes_class_maps_and_tensors(tmp_path):
    colors = save_color_model(tmp_path / "colors.onnx")
    pixels = save_color_model(tmp_path / "pixels.onnx", each_pixel=True)
    plain = {"mean": "0", "std": "255", "resize": "stretch"}
    [frame] = clnn.Pipeline(
        f"{RED_PICTURE} num-buffers=1 ! video/x-raw,format=RGB,width=18,height=16",
        clnn.element("clclassify", model=colors, attribute_name="color", **plain),
        clnn.element(
            "clclassify", model=colors, attribute_name="look", preset="embedding", **plain
        ),
        clnn.element("clsegment", model=pixels, **plain),
        clnn.element("clinfer", model=colors, **plain),
        clnn.element("clinfer", model=pixels, **plain),
    )
    assert frame.attributes["color"].label == "red"
    assert frame.attributes["look"].embedding == pytest.approx([1, 0, 0], abs=0.01)
    assert frame.segmentations[0].labels == {0: "red"}
    assert frame.tensors["output"].ravel() == pytest.approx([1, 0, 0], abs=0.01)
    assert frame.tensors["pixels/output"].shape == (1, 3, 16, 16)
    assert np.array_equal(frame.pixels(), np.full((16, 18, 3), [255, 0, 0]))


def test_attached_objects_are_tracked_drawn_and_published(tmp_path):
    def find(frame):
        rows, columns = np.nonzero(frame.pixels()[..., 0] > 128)
        box = clnn.Box(columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
        return [clnn.Object("spot", box, confidence=np.float32(0.75))]

    publisher = clnn.element("clpublish", file_path=tmp_path / "out.jsonl")
    *_, last = clnn.Pipeline(red_square(3), find, "cltrack ! cloverlay", publisher)
    assert last.objects == [
        clnn.Object("spot", SQUARE, 0.75, track_id=1, region_id=0, settled_label="spot")
    ]
    assert last.pixels()[..., 1].any()
    assert [line["objects"][0]["id"] for line in read_lines(tmp_path / "out.jsonl")] == [1, 1, 1]


def test_a_function_adds_to_the_detectors_objects(model):
    def describe(frame):
        [found] = frame.objects
        yield replace(found, track_id=7, attributes={"shape": clnn.Attribute("square", 0.5)})
        yield clnn.Object("corner", clnn.Box(-4, 64, 44, 8), parent_id=found.region_id)

    [frame] = clnn.Pipeline(red_square(), clnn.element("cldetect", model=model), describe)
    square, corner = frame.objects
    assert (square.track_id, square.attributes) == (
        7,
        {"shape": clnn.Attribute("square", 0.5, settled="square")},
    )
    assert square.mask is not None
    assert (corner.box, corner.parent_id) == ((0, 64, 40, 8), square.region_id)


def test_masks_keypoints_and_tensors_can_be_attached():
    cells = np.array([[1, 0, 1], [0, 1, 1]], bool)
    points = [clnn.Keypoint("tip", 40, 70.5, 0.5), clnn.Keypoint("tail", 50, 80, 1)]
    turned = clnn.RotatedBox(64, 64, 20, 10, 0.5)

    def describe(frame):
        frame.tensors["steps"] = np.arange(6).reshape(2, 3).T
        frame.attributes["light"] = clnn.Attribute("day")
        everything = clnn.Mask(clnn.Box(0, 0, 128, 128), np.array([[0, 2]]))
        frame.segmentations.append(clnn.Segmentation("mine", everything, {0: "sky", 2: "sea"}))
        look = {"look": clnn.Attribute(embedding=np.array([0.6, 0.8]))}
        mask = clnn.Mask(SQUARE, cells)
        yield clnn.Object("fish", SQUARE, mask=mask, keypoints=points, attributes=look)
        yield clnn.Object("boat", SQUARE, rotated_box=turned, tensors={"pose": np.eye(2) / 2})

    def unchanged(frame):
        return frame.objects

    [frame] = clnn.Pipeline(red_square(), describe, "videoconvert", unchanged)
    fish, boat = frame.objects
    assert (fish.mask.box, fish.mask.cells.tolist()) == (SQUARE, cells.tolist())
    assert fish.keypoints == points
    assert fish.attributes["look"].embedding == pytest.approx([0.6, 0.8])
    assert boat.rotated_box == turned
    assert boat.tensors["pose"].tolist() == [[0.5, 0], [0, 0.5]]
    assert frame.tensors["steps"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert frame.attributes == {"light": clnn.Attribute("day")}
    assert [each.labels for each in frame.segmentations] == [{0: "sky", 2: "sea"}]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"region_id": 5}, "no region 5"),
        ({"confidence": float("nan")}, "not a finite number"),
        ({"mask": clnn.Mask(SQUARE, np.full((2, 2), 0.5))}, "whole numbers"),
        ({"mask": clnn.Mask(SQUARE, np.zeros((0, 2)))}, "rows and columns"),
    ],
)
def test_a_wrong_object_is_refused(fields, cause):
    with pytest.raises(clnn.Error, match=cause):
        clnn.Pipeline(red_square(), lambda _: [clnn.Object("odd", SQUARE, **fields)]).run()


def test_an_exception_comes_after_the_frames_before_it():
    def fail(frame):
        if frame.number == 2:
            raise ZeroDivisionError

    numbers = []
    with pytest.raises(ZeroDivisionError):
        for frame in clnn.Pipeline("videotestsrc", fail):
            numbers.append(frame.number)
    assert numbers == [0, 1]


def test_leaving_the_loop_frees_everything():
    def play():
        assert len(list(itertools.islice(clnn.Pipeline("videotestsrc", lambda _: []), 3))) == 3
        return len(list(Path("/proc/self/fd").iterdir()))

    assert play() >= max(play() for _ in range(20))


def test_an_endless_stream_can_be_ended():
    def frames_until_ended():
        pipeline = clnn.Pipeline("videotestsrc is-live=true", lambda _: pipeline.end())
        return len(list(pipeline))

    # The end races with the sink's start.
    assert min(frames_until_ended() for _ in range(10)) >= 1


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        (lambda: [clnn.video("no such.mp4")], "no such.mp4"),
        (lambda: [red_square(), clnn.element("cldetect", model="absent.onnx")], "absent.onnx"),
        (lambda: [red_square(), "cldetecter"], "cldetecter"),
        (lambda: [red_square(), clnn.element("cldetect", modle="a")], "no property modle"),
        (lambda: [red_square(), clnn.element("cldetect", precision="fp8")], "fp8"),
        (lambda: [red_square(), clnn.element("cldetect", threshold=7)], "threshold"),
        (lambda: [red_square(), clnn.element("cldetect", batch_size=2.5)], "whole number"),
        (lambda: [red_square(), clnn.element("cldetect", no_block=[False])], "True or False"),
        (lambda: [red_square(), clnn.element("cldetect", model=object())], "of the type object"),
        (lambda: [red_square(), clnn.element("cldetect", stats=None)], "read-only"),
        (lambda: [], "begin with a source"),
        (lambda: ["cltrack ! clpublish"], "begin with a source"),
        (lambda: [clnn.element("cltrack")], "begin with a source"),
        (lambda: [print], "begin with a source"),
        (lambda: [Path("a.mp4")], "not a PosixPath"),
        (lambda: [red_square(), None], "not a NoneType"),
        (lambda: [red_square(), ["cltrack"]], "not a list"),
        (lambda: [red_square(), *[clnn.element("cltrack")] * 2], "in a pipeline already"),
    ],
)
def test_an_error_names_its_cause(stages, cause):
    with pytest.raises(clnn.Error, match=re.escape(cause)):
        list(clnn.Pipeline(*stages()))


def test_a_file_that_is_cut_off_fails_after_its_frames(tmp_path):
    path = save_clip(tmp_path / "cut.mkv", frames=400)
    os.truncate(path, path.stat().st_size // 2)
    frames = []
    with pytest.raises(clnn.Error, match=r"cut\.mkv"):
        frames.extend(frame.number for frame in clnn.Pipeline(clnn.video(path)))
    assert len(frames) > 100


@pytest.mark.parametrize(
    "stages",
    [
        lambda uri: [clnn.video(uri)],
        lambda uri: [clnn.video(Path(uri))],
        lambda uri: [clnn.element(uri)],
        lambda uri: [clnn.element("filesrc", location=uri)],
        lambda uri: [clnn.element("clsource", latency=uri)],
        lambda uri: [f"videotestsrc num-buffers={uri}"],
        lambda uri: [f"uridecodebin uri={uri.replace('rtsp', 'abc')}"],
    ],
)
def test_no_error_shows_a_password(stages):
    with pytest.raises(clnn.Error) as raised:
        clnn.Pipeline(*stages("rtsp://viewer:s3cret@127.0.0.1:1/s3cret?key=s3cret")).run()
    assert "s3cret" not in str(raised.value)


def test_lists_and_dictionaries_are_taken_as_such(model):
    detector = clnn.element(
        "cldetect", model=model, labels=["red, or pink", "b", "c"], mean=np.zeros(3)
    )
    square = [(0, 0), (128, 0), (128, 128), (0, 128)]
    counter = clnn.element("clzones", zones=[{"id": "all", "points": square}])
    [frame] = clnn.Pipeline(red_square(), detector, counter)
    assert [(each.label, each.zones) for each in frame.objects] == [("red, or pink", ["all"])]


def test_messages_that_a_stop_loses_are_raised():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        publisher = clnn.element("clpublish", method="mqtt", address=address, topic="t")
        frames = iter(clnn.Pipeline("videotestsrc", publisher))
        next(frames)
        with pytest.raises(clnn.Error, match="were lost"):
            frames.close()


def test_the_example_counts_people(tmp_path, model, clip):
    example = Path(__file__).parents[2] / "pipelines/count_people.py"
    people = tmp_path / "people.onnx"
    people.write_bytes(model.read_bytes().replace(b"'red', 'green'", b"'person', 'ab'"))
    frames = clnn.Pipeline(clnn.video(clip), clnn.element("cldetect", model=model), "cltrack")
    tracks = {found.track_id for frame in frames for found in frame.objects} - {None}
    assert tracks
    for each, count in [(people, len(tracks)), (model, 0)]:
        printed = subprocess.check_output([sys.executable, example, each, clip], text=True)
        assert printed == f"{count} people\n"
