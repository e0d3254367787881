"""`clnn redact`. A face is a chequered cell, which the tiny detector sees only while it is red."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from samples import CELL, SIDE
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

SEEN, WEAK, UNSEEN = (255, 0, 0), (160, 60, 60), (255, 255, 255)
CHEQUER = (np.indices((CELL, CELL)) // 2).sum(axis=0) % 2
MP4 = f"video/x-raw,format=I420 ! {H264} ! mp4mux"
SHARED = Path(os.environ.get("CLNN_SHARED_DATA", Path(__file__).parents[3] / "shared"))


def scene(faces, width=SIDE, height=SIDE):
    """A frame for each list of (x, y, colour)."""
    frames = np.zeros((len(faces), height, width, 3))
    for frame, listed in zip(frames, faces, strict=True):
        for x, y, colour in listed:
            frame[y : y + CELL, x : x + CELL] = CHEQUER[..., None] * colour
    return frames


def detail_kept(before, after):
    """Of the differences between neighbouring pixels: 1 if they are all there, and 0 if none is."""
    old, new = (np.diff(each.astype(float).sum(axis=2)) for each in (before, after))
    return (old * new).sum() / (old * old).sum()


@pytest.fixture
def redact(tmp_path, model):
    def run(source, *arguments, output="safe.mp4", model=model):
        done = run_tool(tmp_path, "redact", "-m", model, source, output, "--json", *arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), frames_of(tmp_path / output)

    return run


def clear_frames(source, copy, places):
    def is_clear(before, after, place):
        cell = np.s_[place[1] : place[1] + CELL, place[0] : place[0] + CELL]
        return detail_kept(before.pixels()[cell], after.pixels()[cell]) > 0.1

    frames = zip(frames_of(source), copy, places, strict=True)
    return [number for number, each in enumerate(frames) if is_clear(*each)]


def test_covers_before_between_and_after_sightings(tmp_path, redact):
    faces = [[(32, 64, SEEN if number in (12, 27) else UNSEEN)] for number in range(40)]
    source = save_frames(tmp_path / "a.mp4", scene(faces), MP4)
    report, copy = redact(source)
    assert clear_frames(source, copy, [(32, 64)] * 40) == [0, 1, 38, 39]
    assert [(m["reason"], m["first_frame"], m["last_frame"]) for m in report["moments"]] == [
        ("appears", 1, 12),
        ("missed", 13, 26),
        ("vanishes", 27, 38),
    ]
    _, copy = redact(source, "--hold", 2)
    assert clear_frames(source, copy, [(32, 64)] * 40) == []


def test_covers_follow_the_path_out_of_sight(tmp_path, redact):
    places = [(CELL * number, 32) for number in range(13)]
    faces = [[(*at, SEEN if 5 <= number <= 7 else UNSEEN)] for number, at in enumerate(places)]
    source = save_frames(tmp_path / "a.mp4", scene(faces, width=13 * CELL), MP4)
    assert clear_frames(source, redact(source)[1], places) == []


def test_covers_what_is_small_or_weak_and_nothing_else(tmp_path, redact):
    faces = [(0, 0, SEEN), (384, 384, WEAK), (0, 384, UNSEEN)]
    source = save_frames(tmp_path / "a.png", scene([faces], 416, 416), "pngenc")
    report, copy = redact(source, output="safe.png")
    assert [clear_frames(source, copy, [face[:2]]) for face in faces] == [[], [], [0]]
    assert np.array_equal(copy[0].pixels()[200:, :200], frames_of(source)[0].pixels()[200:, :200])
    assert [each["reason"] for each in report["moments"]] == ["unsure"]


@pytest.mark.parametrize("output", ["safe.mp4", "safe.mkv"])
def test_keeps_all_but_the_faces_and_the_tags(tmp_path, redact, output):
    frames = scene([[(0, 0, SEEN), (200, 90, UNSEEN)]] * 10, width=256)

    streams = (
        "video/x-raw,format=I420,colorimetry=1:3:5:1"
        f" ! {H264} ! taginject tags=title=SECRET ! mux."
        f" {TONE} ! audioconvert ! avenc_aac ! taginject tags=title=SECRET ! mp4mux name=mux"
    )
    source = save_frames(tmp_path / "a.mp4", frames, streams)
    movie = bytearray(source.read_bytes())
    # A quarter turn, in the matrix of the video's track header.
    size = movie.rindex((256 << 16).to_bytes(4, "big") + (SIDE << 16).to_bytes(4, "big"))
    movie[size - 36 : size - 16] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    source.write_bytes(movie)
    assert b"SECRET" in movie

    _, copy = redact(source, output=output)
    originals = frames_of(source)
    assert [each.timestamp_ns for each in copy] == [each.timestamp_ns for each in originals]
    assert caps_field(copy[0], "colorimetry") == "1:3:5:1"
    before, after = originals[5].pixels(), np.rot90(copy[5].pixels())
    assert detail_kept(before[:CELL, :CELL], after[:CELL, :CELL]) < 0.1
    assert np.abs(before[:, 160:].astype(int) - after[:, 160:]).mean() < 0.5
    assert np.array_equal(sound_of(tmp_path / output)[:40000], sound_of(source)[:40000])
    assert b"SECRET" not in (tmp_path / output).read_bytes()


def test_says_when_nothing_was_found(tmp_path, redact):
    source = save_frames(tmp_path / "a.mp4", scene([[(32, 64, SEEN)]] * 3), MP4)
    report, _ = redact(source, "--classes", "blue")
    assert [each["reason"] for each in report["moments"]] == ["nothing-found"]


def test_a_failure_changes_no_file(tmp_path, model):
    frames = scene([[(32, 64, SEEN)]] * 40)
    whole = save_frames(tmp_path / "a.mkv", frames, "jpegenc ! matroskamux").read_bytes()
    (tmp_path / "half.mkv").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "link.mkv").symlink_to("a.mkv")
    os.link(tmp_path / "a.mkv", tmp_path / "b.mkv.part")
    (tmp_path / "safe.mp4").write_text("an earlier copy")
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    for arguments, cause in [
        (["a.mkv", "link.mkv"], "overwrite the input"),
        (["a.mkv", "b.mkv"], "overwrite the input"),
        (["a.mkv", "safe.jpg"], "must end in .mp4"),
        (["a.mkv", "absent/safe.mp4"], "cannot write"),
        (["half.mkv", "safe.mp4"], "cut off"),
        (["a.mkv", "safe.mp4", "--classes", "rad"], "red"),
    ]:
        done = run_tool(tmp_path, "redact", "-m", model, *arguments)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    with start_tool(tmp_path, "redact", "-m", model, "a.mkv", "safe.mp4") as tool:
        wait_until((tmp_path / "safe.mp4.part").exists)
        tool.send_signal(signal.SIGTERM)
        assert tool.wait(timeout=100) == 1
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")
def test_no_small_face_is_clear_on_any_frame(tmp_path, redact):
    case = SHARED / "cases/small-faces"
    # By then the last face has come in.
    opening = np.stack([frame.pixels() for frame in frames_of(case / "faces.mp4")[:20]])
    source = save_frames(tmp_path / "a.mp4", opening, MP4, rate=30)
    _, copy = redact(source, model=SHARED / "models/yunet_n_dynamic.onnx")
    patches = json.loads((case / "faces.json").read_text())[:20]
    for before, after, faces in zip(frames_of(source), copy, patches, strict=True):
        old, new = before.pixels(), after.pixels()
        for left, top, right, bottom in faces.values():
            patch = np.s_[top:bottom, left:right]
            assert detail_kept(old[patch], new[patch]) < 0.2
