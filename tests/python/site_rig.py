"""A running `clnn serve`, and cameras for it on loopback."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from samples import save_model
from tool_rig import H264, save_frames

WIDTH, HEIGHT = 320, 240
LINE = {"id": "door", "points": [[0.5, 0.05], [0.5, 0.95]]}


def wait_for(condition: Callable[[], object], seconds: float = 120) -> object:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def save_follower(path: Path) -> Path:
    """A detector whose one box, `red`, is centred on the red in the picture."""
    path.with_suffix(".clnn.json").write_text('{"preset": "yolov8", "resize": "stretch"}')
    first = np.eye(1, 16)[None]
    return save_model(
        path,
        """follower (float[1,3,64,64] images) => (float[1,7,16] rows) {
            redness = Conv(images, purity, bias)
            red = Relu(redness)
            weighted = Mul(red, places)
            moments = GlobalAveragePool(weighted)
            mass = GlobalAveragePool(red)
            some = Add(mass, little)
            centre = Div(moments, some)
            logits = Conv(mass, gains, offsets)
            scores = Sigmoid(logits)
            column = Concat<axis=1>(centre, size, scores)
            shape = Constant<value=int64[3] {1,7,1}>()
            flat = Reshape(column, shape)
            rows = Mul(flat, first)
        }""",
        purity=np.array([1, -1, -1]).reshape(1, 3, 1, 1),
        bias=np.array([-0.2]),
        places=np.stack(np.meshgrid(*[np.arange(64) + 0.5] * 2))[None],
        little=np.array(1e-6),
        gains=np.array([2000, 0, 0]).reshape(3, 1, 1, 1),
        offsets=np.full(3, -6),
        size=np.array([14, 18]).reshape(1, 2, 1, 1),
        first=first,
    )


def walk() -> np.ndarray:
    """A red figure, striped so that blur shows, walks to the right and back in 40 frames."""
    frames = np.full((40, HEIGHT, WIDTH, 3), 90, np.uint8)
    for number, frame in enumerate(frames):
        left = round(130 - 100 * np.cos(number * np.pi / 20))
        frame[90:150, left : left + 60] = (250, 0, 0)
        for top in range(90, 150, 12):
            frame[top : top + 6, left : left + 60] = (110, 0, 0)
    return frames


def save_walk(path: Path) -> Path:
    encoder = f"video/x-raw,format=I420 ! {H264} key-int-max=10 ! mp4mux"
    return save_frames(path, walk(), encoder, rate=20)


class Cameras:
    """MediaMTX, which shows the walk without end at `uri`."""

    def __init__(self, folder: Path) -> None:
        if not shutil.which("mediamtx"):
            pytest.skip("mediamtx is not installed; scripts/with-servers installs it")
        port, feed = free_port(), free_port()
        self.uri = f"rtsp://viewer:${{PASSWORD}}@127.0.0.1:{port}/walk"
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "viewer", "pass": "s3c@ret#", "permissions": [{"action": "read"}]}
            ],
            "paths": {"walk": {"source": f"udp+mpegts://127.0.0.1:{feed}"}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        walk().tofile(folder / "walk.rgb")
        feeder = (
            f"gst-launch-1.0 multifilesrc location=walk.rgb loop=true ! rawvideoparse format=rgb"
            f" width={WIDTH} height={HEIGHT} framerate=15/1 ! identity sync=true ! videoconvert"
            f" ! video/x-raw,format=I420 ! {H264} tune=zerolatency key-int-max=10 threads=1"
            f" ! mpegtsmux alignment=7 ! udpsink host=127.0.0.1 port={feed} sync=false"
        )
        self.processes = [
            subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            for command in (["mediamtx", "mediamtx.yml"], feeder.split())
        ]

    def close(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / "site.yaml"
        self.log = folder / "log"
        self.port = free_port()
        self.process: subprocess.Popen | None = None
        self.headers: dict[str, str] = {}

    def start(self, *arguments: object, wrapper: tuple[str, ...] = ()) -> None:
        command = [*wrapper, os.environ["CLNN_TOOL"], "serve", *map(str, arguments or [self.file])]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, "--listen", f"127.0.0.1:{self.port}"],
                cwd=self.folder,
                env=os.environ | {"PASSWORD": "s3c@ret#"},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with self.process.stdout as output:
            self.url = output.readline().strip()
        assert self.url, self.log.read_text()

    def stop(self, kill: bool = False) -> int:
        process, self.process = self.process, None
        process.kill() if kill else process.terminate()
        return process.wait(60)

    def request(self, path, method="GET", body=None, headers=None, **query):
        """Gives the status, the headers and the content."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=120)
        usual = {} if body is None else {"Content-Type": "application/json"}
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        target = f"/{path}?{urlencode(query)}" if query else f"/{path}"
        connection.request(method, target, content, usual | self.headers | (headers or {}))
        response = connection.getresponse()
        answer = response.status, response.headers, response.read()
        connection.close()
        return answer

    def get(self, path: str, **query: object) -> dict:
        status, _, content = self.request(path, **query)
        assert status == 200, content
        return json.loads(content)

    def camera(self, name: str) -> dict:
        return next(each for each in self.get("api/state")["cameras"] if each["name"] == name)

    def wait_for_state(self, name: str, state: str = "running") -> None:
        wait_for(lambda: self.camera(name)["state"] == state)

    def crossings(self, place: str = "door") -> int:
        totals = self.get("api/state")["totals"]
        return sum(each["forward"] + each["backward"] for each in totals if each["place"] == place)

    def events(self, **query: object) -> list[dict]:
        return self.get("api/events", **query)["events"]
