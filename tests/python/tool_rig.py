"""Clips for the clnn tool, and what is in the files that it writes."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from samples import play_into

import clnn
from clnn.gstreamer import Gst

H264 = "x264enc speed-preset=ultrafast pass=quant quantizer=4"
TONE = "audiotestsrc num-buffers=20 samplesperbuffer=2400 ! audio/x-raw,rate=48000"


def start_tool(folder: Path, *arguments: object) -> subprocess.Popen:
    command = [os.environ["CLNN_TOOL"], *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe, text=True)


def run_tool(folder: Path, *arguments: object) -> subprocess.CompletedProcess:
    command = [os.environ["CLNN_TOOL"], *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def save_frames(path: Path, frames: np.ndarray, encoder: str, rate: int = 10) -> Path:
    """`frames` is RGB in [frames, height, width, 3]. `encoder` may add streams to its muxer."""
    raw = path.with_name(".frames")
    np.concatenate([frames, frames[..., :1]], axis=3).astype(np.uint8).tofile(raw)
    height, width = frames.shape[1:3]
    description = (
        f"filesrc location={raw} ! rawvideoparse format=rgbx width={width} height={height}"
        f" framerate={rate}/1 ! videoconvert ! {encoder} ! filesink location={path}"
    )
    subprocess.run(["gst-launch-1.0", *description.split()], check=True, capture_output=True)
    raw.unlink()
    return path


def frames_of(path: Path) -> list[clnn.Frame]:
    return list(clnn.Pipeline(clnn.element("clfilesrc", location=path)))


def caps_field(frame: clnn.Frame, name: str) -> str:
    return frame.sample.get_caps().get_structure(0).get_string(name)


def sound_of(path: Path) -> np.ndarray:
    """Its first track, as samples of one channel at 48 kHz."""
    raw = path.with_name(".sound")
    play_into(
        raw,
        f"uridecodebin uri={Gst.filename_to_uri(str(path))} caps=audio/x-raw"
        " expose-all-streams=false ! audioconvert ! audioresample"
        " ! audio/x-raw,format=F32LE,channels=1,rate=48000",
    )
    return np.fromfile(raw, np.float32)
