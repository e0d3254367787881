"""`clnn index`, `clnn search` and clnn.Index."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from prompt_samples import COLORS, plain, save_matcher, save_two_towers
from site_rig import save_follower, save_walk
from tool_rig import H264, run_tool, save_frames, start_tool, wait_until

import clnn


@pytest.fixture(scope="module")
def matcher(tmp_path_factory) -> Path:
    return save_matcher(tmp_path_factory.mktemp("matcher"))


def save_colors(path: Path, colors: list[str], frames_each: int = 10) -> Path:
    """At one frame a second."""
    frames = np.repeat([plain(color) for color in colors], frames_each, axis=0)
    return save_frames(path, frames, f"{H264} ! matroskamux", rate=1)


def succeed(folder: Path, *arguments: object) -> dict:
    done = run_tool(folder, *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def outcomes(folder: Path, *arguments: object) -> list[str]:
    return [each["outcome"] for each in succeed(folder, "index", *arguments)["files"]]


def stored_seconds(folder: Path) -> list[float]:
    with closing(sqlite3.connect(folder / "clnn-data/site.db")) as database:
        return [row[0] for row in database.execute("SELECT seconds FROM moments ORDER BY 1")]


def test_words_and_pictures_find_their_moment(tmp_path, matcher):
    (tmp_path / "in").mkdir()
    video = save_colors(tmp_path / "in/day.mkv", ["red", "blue"])
    Image.fromarray(plain("green")).save(tmp_path / "in/=it's green.png")
    assert outcomes(tmp_path, "in", "--model", matcher) == ["indexed"] * 2

    best = succeed(tmp_path, "search", "a", "blue", "--sheet", "sheet.png")["moments"][0]
    assert best["source"] == str(video)
    assert best["time_sec"] >= 10
    assert best["score"] == pytest.approx(1, abs=0.02)
    assert Image.open(tmp_path / "sheet.png").getpixel((128, 120))[:3] == pytest.approx(
        (0, 0, 255), abs=12
    )
    Image.fromarray(plain("green", 200)).save(tmp_path / "like.jpg")
    assert "it's green.png" in run_tool(tmp_path, "search", "--like", "like.jpg", "-n", 1).stdout
    only = succeed(tmp_path, "search", "green", "--source", "in/day.mkv")["moments"]
    assert {each["source"] for each in only} == {str(video)}
    seconds = sorted(each["time_sec"] for each in only)
    assert min(np.diff(seconds)) >= 5


def test_unchanged_files_are_skipped_and_changed_ones_replaced(tmp_path, matcher):
    save_colors(tmp_path / "a.mkv", ["red"])
    assert outcomes(tmp_path, "a.mkv", "-m", matcher) == ["indexed"]
    assert outcomes(tmp_path, "./a.mkv") == ["unchanged"]
    assert stored_seconds(tmp_path) == [0, 2, 4, 6, 8]
    save_colors(tmp_path / "a.mkv", ["blue"], 3)
    assert outcomes(tmp_path, "a.mkv") == ["indexed"]
    assert stored_seconds(tmp_path) == [0, 2]


@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_it_resumes_with_no_gap_and_no_repeat(tmp_path, matcher, end):
    save_colors(tmp_path / "a.mkv", COLORS, 500)
    save_colors(tmp_path / "first.mkv", ["red"], 1)
    outcomes(tmp_path, "first.mkv", "-m", matcher)
    with start_tool(tmp_path, "index", "a.mkv", "--interval", 1) as running:
        wait_until(lambda: len(stored_seconds(tmp_path)) > 20)
        getattr(running, end)()
    assert len(stored_seconds(tmp_path)) < 1500
    assert outcomes(tmp_path, "a.mkv", "--interval", 1) == ["resumed"]
    assert stored_seconds(tmp_path) == [0, *range(1500)]


def test_two_models_are_never_mixed(tmp_path, matcher):
    save_colors(tmp_path / "a.mkv", ["red"], 1)
    outcomes(tmp_path, "a.mkv", "-m", matcher)
    other = save_two_towers(tmp_path / "other")
    for command in (["index", "a.mkv"], ["search", "red"]):
        done = run_tool(tmp_path, *command, "-m", other)
        assert done.returncode == 1
        assert "is another model" in done.stderr
    assert succeed(tmp_path, "search", "red")["moments"]


def test_mistakes_are_named_and_a_bad_file_stops_no_other(tmp_path, matcher, model):
    assert "clnn index makes one" in run_tool(tmp_path, "search", "red").stderr
    save_colors(tmp_path / "b.mkv", ["red"], 1)
    (tmp_path / "a.mp4").write_text("no video")
    assert "--model" in run_tool(tmp_path, "index", "b.mkv").stderr
    assert run_tool(tmp_path, "index", "b.mkv", "-m", model).returncode == 1
    done = run_tool(tmp_path, "index", "a.mp4", "absent.mp4", "b.mkv", "-m", matcher)
    assert "2 of 3 files failed" in done.stderr
    assert done.stdout == "b.mkv: indexed\n"
    assert "too long" in run_tool(tmp_path, "search", "x" * 40).stderr


def test_a_later_release_s_database_is_left_alone(tmp_path, matcher):
    save_colors(tmp_path / "a.mkv", ["red"], 1)
    outcomes(tmp_path, "a.mkv", "-m", matcher)
    with closing(sqlite3.connect(tmp_path / "clnn-data/site.db")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "has version 2" in run_tool(tmp_path, "index", "a.mkv").stderr
    assert stored_seconds(tmp_path) == [0]


def test_python_adds_the_best_crop_of_each_track(tmp_path, matcher):
    walk = save_walk(tmp_path / "walk.mp4")
    index = clnn.Index(tmp_path / "data", matcher)
    assert index.add(walk) == {walk: "indexed"}
    assert [each.label for each in index.search("red")] == [None]
    assert index.add(walk, detector=save_follower(tmp_path / "follower.onnx")) == {walk: "indexed"}
    (best,) = clnn.Index(tmp_path / "data").search("red", count=1)
    assert (best.label, best.track_id, best.source) == ("red", 1, str(walk))
    assert best.box.width == pytest.approx(70, abs=3)
    assert best.jpeg.startswith(b"\xff\xd8")
