"""The tool's files, and what gst-inspect-1.0 finds in the plugin."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from samples import GREEN, moving_ball, play_into, read_lines, save_clip

import clnn
from clnn.gstreamer import Gst


@pytest.fixture
def detect(tmp_path, model):
    def run(*arguments, model=model):
        command = [os.environ["CLNN_TOOL"], "detect", "--model", model, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return run


def test_the_overlay_warns_once_where_no_font_is_installed(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    pipeline = "videotestsrc num-buffers=3 ! cloverlay ! fakesink"

    def warnings(**environment):
        command = ["gst-launch-1.0", *pipeline.split()]
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, check=True
        )
        return (done.stdout + done.stderr).count("No font is installed")

    assert warnings() == 0
    assert warnings(FONTCONFIG_FILE=str(tmp_path / "fonts.conf")) == 1


def test_prints_the_counts_of_zones(tmp_path, detect, clip):
    zone = {"id": "all", "points": [[0, 0], [1, 0], [1, 1], [0, 1]]}
    (tmp_path / "zones.json").write_text(json.dumps({"zones": [zone]}))
    printed = detect(clip, "--zones", "zones.json", "--no-video").stdout
    [results] = (tmp_path / "clnn-output").glob("*.jsonl")
    events = [event for line in read_lines(results) for event in line.get("events", [])]
    visits = sum(event["type"] == "visit" for event in events)
    assert visits > 0
    assert f"zone all: {visits} entered (red {visits})" in printed
    (tmp_path / "zones.json").write_text("{")
    assert "zones.json: it is not JSON" in detect(clip, "--zones", "zones.json").stderr


def test_writes_the_elements_results_and_draws_them(tmp_path, detect, model, clip):
    done = detect(clip, "--json")
    assert done.returncode == 0, done.stderr
    [report] = json.loads(done.stdout)["videos"]
    frames = list(clnn.Pipeline(clnn.video(clip), clnn.element("cldetect", model=model), "cltrack"))
    assert [
        [(found["x"], found["y"], found.get("id")) for found in line["objects"]]
        for line in read_lines(tmp_path / report["results"])
    ] == [[(*found.box[:2], found.track_id) for found in frame.objects] for frame in frames]
    assert report["detections"] == {"red": sum(len(frame.objects) for frame in frames)}

    drawn = list(clnn.Pipeline(clnn.video(tmp_path / report["annotated"])))
    assert len(drawn) == report["frames"] == 10
    assert frames[0].pixels()[..., 1].max() < 100 < drawn[0].pixels()[..., 1].max()


def test_outputs_replace_neither_an_input_nor_each_other(tmp_path, detect, clip):
    shutil.copy(clip, tmp_path / "a.mkv")
    shutil.copy(clip, tmp_path / "a.annotated.mp4")
    save_clip(tmp_path / "other/a.mkv", frames=10, color=GREEN)
    done = detect("a.mkv", "other/a.mkv", "a.annotated.mp4", "-o", ".", "--frames", "3", "--json")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "a.annotated.mp4").read_bytes() == clip.read_bytes()
    results = [read_lines(tmp_path / each["results"]) for each in json.loads(done.stdout)["videos"]]
    assert [len(lines) for lines in results] == [3, 3, 3]
    assert [lines[0]["objects"][0]["roi_type"] for lines in results] == ["red", "green", "red"]


def test_a_video_may_change_its_size(tmp_path, detect):
    for side in ("128", "64"):
        ball = moving_ball(settings="num-buffers=5").replace("128", side)
        play_into(tmp_path / side, ball, "video/x-h264,stream-format=byte-stream")
    (tmp_path / "a.h264").write_bytes(b"".join((tmp_path / n).read_bytes() for n in ("128", "64")))
    assert detect("a.h264").returncode == 0
    lines = read_lines(tmp_path / "clnn-output/a.jsonl")
    assert [line["resolution"]["width"] for line in lines] == [128] * 5 + [64] * 5
    drawn = clnn.Pipeline(clnn.video(tmp_path / "clnn-output/a.annotated.mp4"))
    assert [frame.width for frame in drawn] == [128] * 10


def test_a_bad_video_stops_no_other_and_leaves_no_file(tmp_path, detect, clip):
    play_into(tmp_path / "sound.wav", "audiotestsrc num-buffers=5 ! wavenc")
    done = detect("absent.mp4", "sound.wav", clip, "--no-video")
    assert done.returncode == 1
    assert "absent.mp4: there is no such file" in done.stderr
    assert "sound.wav: this file holds no video" in done.stderr
    assert [each.name for each in (tmp_path / "clnn-output").iterdir()] == [f"{clip.stem}.jsonl"]


def test_a_bad_model_is_told_once(detect, clip):
    done = detect(clip, clip, model="absent.onnx")
    assert (done.returncode, done.stderr.count("absent.onnx")) == (1, 1)
    assert detect().returncode == 2


def test_run_does_not_overwrite_its_input(tmp_path, model):
    np.save(tmp_path / "0.npy", np.zeros((1, 3, 128, 128), np.float32))
    command = [os.environ["CLNN_TOOL"], "run", model, "--input", "0.npy", "--output-dir", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "0.npy would be overwritten" in done.stderr
    assert np.load(tmp_path / "0.npy").shape == (1, 3, 128, 128)


def test_every_property_is_documented():
    factories = Gst.Registry.get().get_feature_list_by_plugin("clnn")
    assert "cldetect" in [factory.get_name() for factory in factories]
    for factory in factories:
        for spec in factory.create(None).list_properties():
            assert spec.blurb and spec.blurb != spec.name, f"{factory.get_name()} {spec.name}"


def test_loading_the_plugin_opens_no_driver():
    def opens_a_driver(*command):
        environment = os.environ | {"LD_DEBUG": "files"}
        log = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        loaders = [line.partition("dynamically loaded by")[2] for line in log.stderr.splitlines()]
        return any(name in each for each in loaders for name in ("libOpenCL", "libEGL", "libva"))

    assert opens_a_driver(os.environ["CLNN_TOOL"], "devices")
    assert not opens_a_driver("gst-inspect-1.0", "cldetect")
