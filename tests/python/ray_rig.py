"""Ray nodes on loopback, and clnn-cluster as a process."""

import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

PATIENCE_SECONDS = 180

T = TypeVar("T")


def eventually(get: Callable[[], T]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := get()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def free_port(kind: int = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def read_metrics(port: int) -> dict[str, float]:
    """Ours, summed over the node's workers. Empty while the node has no server for them."""
    totals: dict[str, float] = {}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    direct.addheaders = [("Authorization", f"Bearer {os.environ['RAY_AUTH_TOKEN']}")]
    with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/metrics") as page:
        for name, value in re.findall(r"^ray_clnn_(\w+)\{.*\} (\S+)$", page.read().decode(), re.M):
            totals[name] = totals.get(name, 0) + float(value)
    return totals


def kill_with_children(processes: list[psutil.Process]) -> None:
    for each in with_children(processes):
        with suppress(psutil.NoSuchProcess):
            each.kill()


def with_children(processes: list[psutil.Process]) -> list[psutil.Process]:
    family = []
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            family += [each, *each.children(recursive=True)]
    return family


class Command:
    """clnn-cluster. Leaving the block kills it and all that it started."""

    def __init__(self, log: Path, *arguments: object, **environment: str) -> None:
        self._log = log
        with log.open("w") as output:
            self.process = psutil.Popen(
                [Path(sys.executable).with_name("clnn-cluster"), *map(str, arguments)],
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | environment,
            )

    def __enter__(self) -> "Command":
        return self

    def __exit__(self, *_: object) -> None:
        kill_with_children([self.process])
        self.wait()
        print(self.output, file=sys.stderr)

    @property
    def output(self) -> str:
        return self._log.read_text()

    def wait(self) -> int:
        return self.process.wait(PATIENCE_SECONDS)

    def until(self, get: Callable[[], T]) -> T:
        """As eventually(), but it fails at once if the command ends."""

        def get_while_running() -> T:
            assert self.process.poll() is None
            return get()

        return eventually(get_while_running)


class Node:
    """With one CPU, and so room for one worker."""

    def __init__(self, cluster) -> None:
        self.cluster, self._metrics_port = cluster, free_port()
        node = cluster.add_node(
            num_cpus=1, include_dashboard=False, metrics_export_port=self._metrics_port
        )
        started = node.all_processes.values()
        self._processes = [psutil.Process(each.process.pid) for kind in started for each in kind]

    def metrics(self) -> dict[str, float]:
        return read_metrics(self._metrics_port)

    def kill(self) -> None:
        """Every process at once, as in a power cut."""
        kill_with_children(self._processes)

    def freeze_while_writing(self, folder: Path) -> Path | None:
        """Stops a process that is amid a file in `folder`, if there is one. Returns that file."""
        for each in with_children(self._processes):
            with suppress(psutil.NoSuchProcess):
                if written_file(each, folder):
                    each.suspend()
                    eventually(lambda each=each: each.status() == psutil.STATUS_STOPPED)
                    if path := written_file(each, folder):
                        return path
                    each.resume()
        return None


def written_file(process: psutil.Process, folder: Path) -> Path | None:
    paths = (Path(file.path) for file in process.open_files() if file.position > 0)
    return next((path for path in paths if path.parent == folder), None)
