"""What `clnn detect` makes of ordinary files, and which files it leaves alone."""

import json
import os
import shutil
import signal

import numpy as np
import pytest
from samples import GREEN, read_lines, save_clip
from tool_rig import (
    H264,
    TONE,
    caps_field,
    frames_of,
    run_tool,
    save_frames,
    sound_of,
    start_tool,
    wait_until,
)

UNPOSITIONED = "audio/x-raw,format=S16LE,channels=6"
TURNED = b"\xff\xe1\0\42Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0\0\0\0\0"


@pytest.fixture
def detect(tmp_path, model):
    def run(*arguments, status=0):
        done = run_tool(tmp_path, "detect", "--model", model, "-o", "out", "--json", *arguments)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    return run


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


def greys(count=10):
    frames = np.full((count, 64, 128, 3), 10)
    frames[:, :, 64:] = 245
    return frames


def test_a_folder_of_photos_gives_upright_pictures(tmp_path, detect):
    photo = np.zeros((1, 128, 256, 3))
    photo[:, :64, :64, 0] = 255
    (tmp_path / "in/deep").mkdir(parents=True)
    jpeg = save_frames(tmp_path / "in/a.jpg", photo, "jpegenc").read_bytes()
    (tmp_path / "in/a.jpg").write_bytes(jpeg[:2] + TURNED + jpeg[2:])
    save_frames(tmp_path / "in/deep/a.png", photo, "video/x-raw,format=GRAY16_BE ! pngenc")
    (tmp_path / "in/notes.txt").write_text("Nothing to see\n")
    (tmp_path / "in/deep/loop").symlink_to(tmp_path / "in")

    report = detect("in")
    assert report["left_out"] == ["in/notes.txt"]
    pictures = [each["annotated"] for each in report["videos"]]
    assert pictures == ["out/a.annotated.jpg", "out/deep/a.annotated.png"]
    [line] = read_lines(tmp_path / "out/a.jsonl")
    assert line["resolution"] == {"width": 256, "height": 128}
    assert [(each["x"], each["y"]) for each in line["objects"]] == [(0, 0)]
    [drawn] = frames_of(tmp_path / pictures[0])
    assert (drawn.width, drawn.height) == (128, 256)
    assert drawn.pixels()[45, 96, 0] > 100 > drawn.pixels()[45, 32, 0]


def test_another_videos_result_is_never_replaced(tmp_path, detect, clip):
    for place in ("north", "copy"):
        (tmp_path / place).mkdir()
        shutil.copy(clip, tmp_path / place / "a.mkv")
    detect("north/a.mkv")
    assert detect("./north/a.mkv")["videos"][0]["results"] == "out/a.jsonl"
    before = contents(tmp_path / "out")
    assert detect("copy/a.mkv")["videos"][0]["results"] == "out/a-2.jsonl"
    save_clip(tmp_path / "north/a.mkv", frames=10, color=GREEN)
    (tmp_path / "out/a-3.jsonl").write_text("someone else's\n")
    (tmp_path / "out/a-4.jsonl.part").write_text("of a run that was killed\n")
    assert detect("north/a.mkv")["videos"][0]["results"] == "out/a-4.jsonl"
    after = contents(tmp_path / "out")
    assert before.items() <= after.items()
    assert len(read_lines(tmp_path / "out/a-4.jsonl")) == 10
    assert not [name for name in after if ".part" in name]


def test_a_part_does_not_replace_a_longer_result(tmp_path, detect, clip):
    shutil.copy(clip, tmp_path / "a.mkv")
    detect("a.mkv", "--frames", 2)
    assert detect("a.mkv")["videos"][0]["complete"]
    whole = contents(tmp_path / "out")
    assert sorted(whole) == ["a.annotated.mp4", "a.jsonl"]
    assert not detect("a.mkv", "--frames", 3)["videos"][0]["complete"]
    assert whole.items() <= contents(tmp_path / "out").items()
    assert len(read_lines(tmp_path / "out/a.partial.jsonl")) == 3
    assert len(frames_of(tmp_path / "out/a.partial.annotated.mp4")) == 3


# In the short one, the error comes before the encoder's first frame.
@pytest.mark.parametrize(("divisor", "fewest", "most"), [(2, 26, 34), (16, 1, 4)])
def test_a_file_that_is_cut_off_keeps_its_results_and_fails(
    tmp_path, detect, divisor, fewest, most
):
    whole = save_frames(tmp_path / "a.mkv", greys(60), "jpegenc ! matroskamux").read_bytes()
    (tmp_path / "a.mkv").write_bytes(whole[: len(whole) // divisor])
    [report] = detect("a.mkv", status=1)["videos"]
    assert "cut off" in report["error"]
    assert fewest <= len(read_lines(tmp_path / "out/a.jsonl")) == report["frames"] <= most
    assert len(frames_of(tmp_path / "out/a.annotated.mp4")) == report["frames"]


@pytest.mark.parametrize(
    ("name", "encoder", "colour_range"),
    [
        ("untimed.h264", f"{H264} insert-vui=false ! video/x-h264,stream-format=byte-stream", "tv"),
        ("untimed.mjpeg", "video/x-raw,format=I420,colorimetry=1:4:0:0 ! jpegenc", "pc"),
        ("full.mp4", f"video/x-raw,format=I420,colorimetry=1:3:5:1 ! {H264} ! mp4mux", "pc"),
        ("grey.mkv", "video/x-raw,format=GRAY8,colorimetry=1:4:0:0 ! matroskamux", "pc"),
        ("packed.mov", "video/x-raw,format=v210 ! qtmux", "tv"),
    ],
)
def test_the_video_has_every_frame_with_its_levels(tmp_path, detect, name, encoder, colour_range):
    save_frames(tmp_path / name, greys(), encoder)
    drawn = frames_of(tmp_path / detect(name)["videos"][0]["annotated"])
    assert len({frame.timestamp_ns for frame in drawn}) == 10
    assert caps_field(drawn[0], "colorimetry").startswith("1:") == (colour_range == "pc")
    assert np.abs(drawn[-1].pixels()[32, [16, 112]] - [[10], [245]]).max() <= 4


@pytest.mark.parametrize("sound", ["avenc_aac", "flacenc", "opusenc", UNPOSITIONED])
def test_the_sound_is_kept_as_far_as_the_frames_go(tmp_path, detect, sound):
    streams = f"{H264} ! mux. {TONE} ! audioconvert ! {sound} ! matroskamux name=mux"
    save_frames(tmp_path / "a.mkv", greys(), streams)
    for frames, seconds in [(3, 0.3), (0, 1)]:
        detect("a.mkv", "--frames", frames)
        samples = sound_of(tmp_path / "out/a.annotated.mp4")
        assert len(samples) / 48000 == pytest.approx(seconds, abs=0.15)
        assert samples.max() > 0.5


def test_a_track_with_no_sound_is_no_failure(tmp_path, detect):
    empty = f"{TONE} ! audioconvert ! opusenc ! identity drop-probability=1"
    save_frames(tmp_path / "a.mkv", greys(), f"{H264} ! mux. {empty} ! matroskamux name=mux")
    drawn = tmp_path / detect("a.mkv")["videos"][0]["annotated"]
    assert len(frames_of(drawn)) == 10
    assert drawn.read_bytes().count(b"tkhd") == 1


def test_sigterm_ends_a_stalled_input_and_keeps_its_results(tmp_path, model):
    jpeg = save_frames(tmp_path / "one.jpg", greys(1), "jpegenc").read_bytes()
    os.mkfifo(tmp_path / "a.mjpeg")
    draft = tmp_path / "clnn-output/a.jsonl.part"
    with start_tool(tmp_path, "detect", "-m", model, "a.mjpeg") as tool:
        with (tmp_path / "a.mjpeg").open("wb", buffering=0) as pipe:
            pipe.write(jpeg * 300)
            wait_until(lambda: draft.stat().st_size > 0)
            tool.send_signal(signal.SIGTERM)
            assert tool.wait(timeout=100) == 1
        assert "interrupted" in tool.stderr.read()
    lines = read_lines(tmp_path / "clnn-output/a.jsonl")
    assert len(frames_of(tmp_path / "clnn-output/a.annotated.mp4")) == len(lines) > 0


def test_classes_and_min_size_choose_the_objects(detect, clip):
    def labels(*options):
        return list(detect(clip, "--no-video", *options)["videos"][0]["detections"])

    assert labels("--classes", "red", "--min-size", 20) == ["red"]
    assert labels("--classes", "blue") == labels("--min-size", 40) == []


def test_an_address_is_refused_without_its_password(tmp_path, model):
    address = "rtsp://admin:hunter2@camera.invalid/hunter2?key=hunter2"
    for arguments in (["detect", "-m", model, address], ["redact", f"--model={address}"]):
        done = run_tool(tmp_path, *arguments)
        assert done.returncode == 1
        assert "rtsp://camera.invalid" in done.stderr
        assert "hunter2" not in done.stdout + done.stderr
