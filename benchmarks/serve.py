"""Measures `clnn serve` and `clnn search`. It needs mediamtx on the PATH: see scripts/with-servers.

cpu MODEL VIDEO      its processor time with no viewer, beside the equal gst-launch-1.0 line
memory MODEL VIDEO   its resident memory while viewers come and go
events MODEL VIDEO   the event list at a million events
search MODEL VIDEO   a search of a million vectors; MODEL is SigLIP or CLIP
"""

import argparse
import json
import os
import random
import resource
import signal
import socket
import sqlite3
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

MILLION = 1_000_000
LINE = {"id": "line", "points": [[0.5, 0], [0.5, 1]]}


@contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def camera(video: Path, rate: int) -> Iterator[str]:
    """Shows the video without end over RTSP, at 640 x 480."""
    port, feed = free_port(), free_port()
    settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "paths": {"live": {"source": f"udp+mpegts://127.0.0.1:{feed}"}},
    }
    Path("mediamtx.yml").write_text(json.dumps(settings))
    decode = "! decodebin ! videoconvertscale ! video/x-raw,format=I420,width=640,height=480"
    decoder = ["filesrc", f"location={video}", *decode.split(), "!", "filesink", "location=frames"]
    subprocess.run(["gst-launch-1.0", "-q", *decoder], check=True)
    feeder = (
        "gst-launch-1.0 -q multifilesrc location=frames loop=true ! rawvideoparse width=640"
        f" height=480 framerate={rate}/1 ! identity sync=true ! x264enc speed-preset=ultrafast"
        f" tune=zerolatency key-int-max={2 * rate} bitrate=500 threads=1 ! mpegtsmux alignment=7"
        f" ! udpsink host=127.0.0.1 port={feed} sync=false"
    )
    with running(["mediamtx", "mediamtx.yml"], stdout=subprocess.DEVNULL), running(feeder.split()):
        yield f"rtsp://127.0.0.1:{port}/live"


def write_site(options: argparse.Namespace, uri: str, cameras: int, interval: int) -> None:
    site = {
        "detect": {"model": str(options.model), "inference-interval": interval, "max-lag": 0},
        "record": {"size-limit": 500 * MILLION},
        "listen": "127.0.0.1:0",
        "cameras": {f"c{number}": {"uri": uri, "tripwires": [LINE]} for number in range(cameras)},
    }
    Path("site.yaml").write_text(json.dumps(site))


@contextmanager
def service(options: argparse.Namespace) -> Iterator[tuple[int, str]]:
    """Gives its process id and its address."""
    command = [options.clnn, "serve", "site.yaml"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        yield process.pid, process.stdout.readline().strip()


def fetch(url: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return bytes(response.read())


def milliseconds(url: str) -> float:
    start = time.perf_counter()
    fetch(url)
    return 1e3 * (time.perf_counter() - start)


def seconds_used(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def mebibytes(pid: int, field: str = "VmRSS") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def measure_cpu(options: argparse.Namespace) -> None:
    """Both run at once, so that they see the same scenes and the same load on the host."""
    ours, theirs = [], []
    with camera(options.video, rate=5) as uri:
        write_site(options, uri, cameras=32, interval=5)
        command = [options.clnn, "serve", "site.yaml", "--print-pipeline"]
        line = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        launch = ["sh", "-c", f"exec {line.replace('clnn-data', 'launch-data')}"]
        for _ in range(options.rounds):
            with running(launch, stdout=subprocess.DEVNULL) as peer, service(options) as (pid, _):
                time.sleep(10)  # The cameras connect.
                before = seconds_used(peer.pid), seconds_used(pid)
                time.sleep(options.seconds)
                theirs.append((seconds_used(peer.pid) - before[0]) / options.seconds)
                ours.append((seconds_used(pid) - before[1]) / options.seconds)
            print(f"gst-launch-1.0 {theirs[-1]:.3f} cores, clnn serve {ours[-1]:.3f}", flush=True)
    print(f"ratio {statistics.mean(ours) / statistics.mean(theirs):.3f}")


def visit(url: str, seed: int) -> int:
    """One viewer's stay, which ends in the middle of a request. Returns the pictures seen."""
    choose = random.Random(seed)
    size = choose.choice([640, 960, 1280])
    pictures = 0
    for _ in range(choose.randrange(5, 40)):
        with suppress(OSError):
            pictures += bool(fetch(f"{url}api/picture?camera=c{choose.randrange(4)}&size={size}"))
    for path in ("", "api/state", "metrics", "api/events.csv"):
        fetch(url + path)
    for event in json.loads(fetch(f"{url}api/events?type=crossing&limit=3"))["events"]:
        with suppress(OSError, KeyError):
            fetch(url + event["snapshot"])
            fetch(url + event["clip"])
    with socket.create_connection(("127.0.0.1", int(url.rstrip("/").rpartition(":")[2]))) as last:
        last.sendall(b"GET /api/picture?camera=c0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
    return pictures


def measure_memory(options: argparse.Namespace) -> None:
    with camera(options.video, rate=5) as uri:
        write_site(options, uri, cameras=4, interval=3)
        with service(options) as (pid, url), ThreadPoolExecutor(3) as viewers:
            start, visits, pictures = time.monotonic(), 0, 0
            for minute in range(1, options.minutes + 1):
                while time.monotonic() < start + 60 * minute - 10:
                    pictures += sum(viewers.map(visit, [url] * 3, range(visits, visits + 3)))
                    visits += 3
                    time.sleep(3)
                time.sleep(max(start + 60 * minute - time.monotonic(), 0))
                memory = f"{mebibytes(pid):.1f} MiB"
                print(
                    f"minute {minute}: {memory}, {visits} visits, {pictures} pictures", flush=True
                )


def measure_events(options: argparse.Namespace) -> None:
    write_site(options, str(options.video), cameras=1, interval=10)
    with service(options):
        pass
    start = int(time.time() - 20 * 86400) * MILLION
    choose = random.Random(1)
    details = json.dumps({"type": "track", "track_id": 1, "start_sec": 1, "duration_sec": 2})
    # One camera and one class have most events, so that a filter's first column selects little.
    rows = (
        (
            start + number * MILLION,
            "c0" if choose.random() < 0.9 else f"c{choose.randrange(32)}",
            "person" if choose.random() < 0.9 else "car",
            details,
        )
        for number in range(MILLION)
    )
    with closing(sqlite3.connect("clnn-data/site.db")) as database, database:
        insert = "INSERT INTO events VALUES(?, ?, 'track', '', ?, ?, '', '', 0, '[]')"
        database.executemany(insert, rows)
    middle = f"to={start // MILLION + MILLION // 2}"
    with service(options) as (_, url):
        for query in [
            *["", middle, "camera=c7", "label=car", f"camera=c7&label=car&{middle}"],
            *["camera=c0&label=bus", "label=person&type=visit", "type=-track"],  # None matches.
        ]:
            times = [milliseconds(f"{url}api/events?{query}") for _ in range(5)]
            print(f"{query or 'the newest'}: at most {max(times):.1f} ms")


def measure_search(options: argparse.Namespace) -> None:
    index = [options.clnn, "index", "--model", options.model, "--interval", "60", options.video]
    subprocess.run(index, check=True, stdout=subprocess.DEVNULL)
    choose = random.Random(1)
    with closing(sqlite3.connect("clnn-data/site.db")) as database, database:
        count, length = database.execute("SELECT count(*), length(levels) FROM vectors").fetchone()
        ids = range(count + 1, MILLION + 1)
        moment = "INSERT INTO moments VALUES(?1, 1, NULL, 10 * ?1, '', NULL, 0, 0, 1, 1, x'00')"
        database.executemany(moment, zip(ids))
        vectors = ((each, choose.randbytes(length)) for each in ids)
        database.executemany("INSERT INTO vectors VALUES(?, 1, NULL, 0.0005, ?)", vectors)
    for run in ("first", "second"):
        start = time.perf_counter()
        subprocess.run([options.clnn, "search", "a dog"], check=True, stdout=subprocess.DEVNULL)
        print(f"the {run} command: {time.perf_counter() - start:.2f} s")
    print(f"any command at most {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MiB")
    # Its one camera is away, so that the cores are free.
    away = {"c0": f"rtsp://127.0.0.1:{free_port()}/live"}
    site = {"model": str(options.detector), "listen": "127.0.0.1:0", "cameras": away}
    Path("site.yaml").write_text(json.dumps(site))
    with service(options) as (pid, url):
        fetch(f"{url}api/search?q=first")
        times = [milliseconds(f"{url}api/search?q={number}+red+cars") for number in range(7)]
        print(f"a running service, new words each time: at most {max(times):.0f} ms")
        print(f"the service at most {mebibytes(pid, 'VmHWM'):.0f} MiB")


def main() -> None:
    measures = {
        "cpu": measure_cpu,
        "memory": measure_memory,
        "events": measure_events,
        "search": measure_search,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    for name in ("model", "video", "--detector"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("--clnn", default="clnn", help="the tool's absolute path")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=30, help="of each round")
    parser.add_argument("--minutes", type=int, default=30)
    options = parser.parse_args()
    if options.measure == "search" and not options.detector:
        parser.error("search needs a --detector, for the service")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measures[options.measure](options)


if __name__ == "__main__":
    main()
