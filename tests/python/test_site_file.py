"""What `clnn serve` makes of a site file, before anything starts."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
from samples import read_lines
from site_rig import save_follower, save_walk
from tool_rig import run_tool

START = "model: m.onnx\ncameras:\n  door:\n    file: walk.mp4\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory) -> Path:
    made = tmp_path_factory.mktemp("a site's files")
    save_follower(made / "m.onnx")
    save_walk(made.parent / "walk.mp4").rename(made / "walk.mp4")
    return made


def printed(folder: Path, text: str | bytes) -> subprocess.CompletedProcess:
    (folder / "site.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return run_tool(folder.parent, "serve", folder / "site.yaml", "--print-pipeline")


def test_the_printed_line_runs(folder):
    line = {"id": 'a "b" \\ c\'s $x ! é', "points": [[0.5, 0], [0.5, 1]]}
    text = (
        f"{START}    tripwires: [{json.dumps(line)}]\npublish: {{file-path: '{{camera}} 1.jsonl'}}"
    )
    done = printed(folder, text)
    assert done.returncode == 0, done.stderr
    subprocess.run(done.stdout, shell=True, check=True, capture_output=True)
    (counts,) = read_lines(folder / "door 1.jsonl")[-1]["tripwires"]
    assert (counts["tripwire_id"], counts["forward"], counts["backward"]) == (line["id"], 1, 1)


def test_a_camera_s_settings_go_over_the_site_s(folder):
    text = """
        detect: &usual {model: m.onnx, threshold: 0.5, classes: [red, blue: 0.7]}
        record: no
        cameras:
          - {name: a, file: walk.mp4}
          - name: b
            file: walk.mp4
            Detect: {<<: *usual, Threshold: 0.25, min_size: 010}
            record: {pre-roll: 1}
    """
    first, second = printed(folder, text).stdout.split("clfilesrc")[1:]
    assert {"threshold=0.5", "classes=red,blue:0.7"} <= set(shlex.split(first))
    assert {"threshold=0.25", "min-size=10", "pre-roll=1"} <= set(shlex.split(second))
    assert "clrecord" not in first


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"# Shop\n---\n{text}\n...\n".encode(),
    ],
)
def test_a_file_as_editors_save_it_is_the_same(folder, save):
    assert printed(folder, save(START)).stdout == printed(folder, START).stdout != ""


@pytest.mark.parametrize(
    ("ending", "line", "cause"),
    [
        ("    tripwire: []", 5, 'Did you mean "tripwires"?'),
        ("    detect:\n      treshold: 0.5", 6, 'Did you mean "threshold"?'),
        ("detect:\n  threshold: 0,5", 6, "must be a number"),
        ("detect:\n  threshold: 50", 6, "from -1 to 1"),
        ("detect:\n  threshold:", 6, "has no value"),
        ("detect:\n  precision: half", 6, "one of auto, fp32, fp16"),
        ("detect:\n  device: tpu", 6, "tpu"),
        ("detect:\n  classes: [reds]", 6, 'Did you mean "red"?'),
        ("detect:\n  prompts: dog", 6, "takes no prompts"),
        ("detect: m.onnx", 1, "Keep one of the two"),
        ("blur: face", 5, "no label"),
        ("  door: walk.mp4", 5, "stands twice"),
        ("  yard: gone.mp4", 5, "not there"),
        ("  ../yard: walk.mp4", 5, "no slash"),
        ("  yard: rtps://host/live", 5, "no installed plugin"),
        ("  yard: rtsp://u:${NOT_SET}@host", 5, "NOT_SET"),
        ("    zones:\n    - id: a\n      points: [[0, 0], [1, 1]]", 6, "3 or more points"),
        ("    zones:\n    - id: a\n      ponts: []", 7, 'Did you mean "points"?'),
        ("    zones: [{id: a, center: [9, 9], radius: 5, object-class: car}]", 5, "no label"),
        ("stages:\n- classify: m.onnx", 6, "cannot use the model"),
        ("publish: {address: broker}", 5, "method"),
        ("index: m.onnx", 5, "cannot use the model"),
        ("token: short", 5, "16 characters"),
        ("version: 2", 5, "version 1"),
        ("\tloop: true", 5, "tabs"),
        ("---\nmodel: m.onnx", 6, "second document"),
        ("detect: {tags: &a [*a]}", 5, "no key"),
        ("publish: {tags: &a [*a]}", 5, "nested"),
    ],
)
def test_a_mistake_is_named_with_its_line(folder, ending, line, cause):
    done = printed(folder, START + ending + "\n")
    assert (done.returncode, done.stdout) == (1, "")
    assert f"site.yaml:{line}: " in done.stderr
    assert cause in done.stderr


def test_secrets_are_never_printed(folder, monkeypatch):
    monkeypatch.setenv("WORD", "s3cret")
    (folder / "word.txt").write_text("\ufeffs3cret\r\n")
    done = printed(
        folder,
        START
        + "  a: rtsp://u:${WORD}@host\n  b: rtsp://u:s3cret@host\n  c: http://host/?p=s3cret\n"
        + "publish: {method: mqtt, address: h, topic: t, password: '${file:word.txt}'}",
    )
    assert "CLNN_A_URI" in done.stdout
    for mistake in ("  a: u:s3cret@host", "  a:\n    uri:rtsp://u:s3cret@host: 1"):
        done.stderr += printed(folder, START + mistake).stderr
    for arguments in (["rtsp://u:s3cret@host"], ["--listen", "rtsp://u:s3cret@host", "a.yaml"]):
        done.stderr += run_tool(folder, "serve", *arguments).stderr
    assert "s3cret" not in done.stdout + done.stderr
