"""Detects and tracks objects in a folder of videos or on cameras, on a Ray cluster."""

import argparse
import asyncio
import logging
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from clnn.addresses import without_secrets
from clnn.cluster.connection import connected, count_devices
from clnn.cluster.job import Camera, Job, Kafka, Source, read_cameras, read_site
from clnn.cluster.output_folder import OutputFolder
from clnn.cluster.videos import Videos
from clnn.errors import Error

log = logging.getLogger("clnn")

FILES_PER_WORKER = 16
CAMERAS_PER_WORKER = 128


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_secrets(message))


def assignment(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name.replace("_", "-"), value


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def absolute_path(text: str) -> Path:
    return Path(text).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = Parser(prog="clnn-cluster", description=__doc__)
    sources = parser.add_mutually_exclusive_group(required=True)
    sources.add_argument("folder", nargs="?", type=Path, help="of videos, or else a site file")
    sources.add_argument("--cameras", type=Path, metavar="FILE", help="a name and a URI a line")

    add = parser.add_argument
    properties: dict[str, Any] = {
        "type": assignment,
        "action": "append",
        "default": [],
        "metavar": "NAME=VALUE",
    }
    add("-m", "--model", type=absolute_path, help="an ONNX detector")
    add("--set", **properties, help="a property of cldetect")
    add("--then", default="cltrack", metavar="ELEMENTS", help="what follows it (default: cltrack)")
    add("--publish", **properties, help="a property of clpublish")
    add("-o", "--output-dir", type=absolute_path, help="gets JSON Lines for each source")
    add("--kafka", metavar="HOST:PORT", help="gets a message a frame, keyed by source")
    add("--topic", default="clnn", help="at Kafka (default: clnn)")
    add("--kafka-config", type=absolute_path, metavar="FILE", help="librdkafka's settings, as JSON")
    add("--address", default=os.environ.get("RAY_ADDRESS") or None, help="of a cluster, or auto")
    add("--workers", type=count, help="default: one for each GPU, or else for each node")
    usual = f"{FILES_PER_WORKER} files or {CAMERAS_PER_WORKER} cameras"
    add("--streams", type=count, help=f"on a worker at once (default: {usual})")
    add("--metrics-port", type=count, help="of the local cluster's Prometheus metrics")

    arguments = parser.parse_args()
    is_site = arguments.folder and arguments.folder.suffix in (".yaml", ".yml")
    arguments.site, arguments.folder = (
        (arguments.folder, None) if is_site else (None, arguments.folder)
    )
    if is_site and (arguments.model or arguments.set or arguments.then != "cltrack"):
        parser.error("a site file names its own models and stages")
    if not is_site and not arguments.model:
        parser.error("the following arguments are required: -m/--model")
    if is_site and arguments.output_dir and arguments.kafka:
        parser.error("cameras take either --output-dir or --kafka")
    if arguments.folder and not arguments.output_dir:
        parser.error("a folder needs --output-dir, which also records what is finished")
    if arguments.cameras and bool(arguments.output_dir) == bool(arguments.kafka):
        parser.error("cameras need either --output-dir or --kafka")
    if arguments.kafka and set(arguments.kafka) & set("@/?#"):
        parser.error("--kafka takes HOST:PORT, or several with commas. Log in with --kafka-config")
    if arguments.address and arguments.metrics_port:
        parser.error("a running cluster has its port from `ray start --metrics-export-port`")
    if arguments.metrics_port and not {"RAY_AUTH_TOKEN", "RAY_AUTH_MODE"} & os.environ.keys():
        parser.error("readers of the metrics must send a bearer token. Set it in RAY_AUTH_TOKEN")
    return arguments


def make_job(arguments: argparse.Namespace) -> Job:
    job = Job(
        model=arguments.model,
        detector_properties=dict(arguments.set),
        later_stages=arguments.then,
        publisher_properties=dict(arguments.publish),
        output=arguments.output_dir,
        kafka=arguments.kafka and Kafka(arguments.kafka, arguments.topic, arguments.kafka_config),
    )
    for file in filter(None, [job.model, arguments.kafka_config]):
        if not (file.is_file() or (arguments.site and file.is_dir())):
            raise Error(f"There is no file {file}")
    return job


def run(arguments: argparse.Namespace) -> None:
    if arguments.folder:
        return process_folder(arguments, make_job(arguments))
    if arguments.cameras:
        return watch_cameras(arguments, make_job(arguments), read_cameras(arguments.cameras))
    cameras = read_site(arguments.site)
    for camera in cameras:
        if not (arguments.output_dir or arguments.kafka or "clpublish" in dict(camera.stages)):
            raise Error(f"{camera.key} has no output. Set publish, --output-dir or --kafka")
    # Each worker tries the first camera's detector before it takes any camera.
    detector = dict(cameras[0].stages[1][1])
    arguments.model, arguments.set = Path(detector.pop("model")), detector.items()
    return watch_cameras(arguments, make_job(arguments), cameras)


def watch_cameras(arguments: argparse.Namespace, job: Job, cameras: list[Camera]) -> None:
    if job.output:
        job.output.mkdir(parents=True, exist_ok=True)
    with connected(arguments.address, arguments.metrics_port):
        spread(arguments, job, cameras)


def process_folder(arguments: argparse.Namespace, job: Job) -> None:
    videos = Videos(arguments.folder, arguments.output_dir)
    output = OutputFolder(arguments.output_dir)
    output.claim(job, videos)
    files = videos.files
    unfinished = [file for file in files if not output.result(file).exists()]
    log.info("%d of %d files are finished already", len(files) - len(unfinished), len(files))
    if unfinished:
        with connected(arguments.address, arguments.metrics_port):
            spread(arguments, job, unfinished)
    if videos.unreadable:
        raise Error(f"{videos.unreadable} files or folders could not be read")


def spread(arguments: argparse.Namespace, job: Job, sources: Sequence[Source]) -> None:
    from clnn.cluster.pool import Pool  # It imports Ray; see connected().

    devices, resources = count_devices(use_gpus=job.detector_properties.get("device") != "cpu")
    if "num_gpus" in resources:
        # `auto` would quietly take the CPU on a node that lacks the GPU's OpenCL driver.
        job = replace(job, detector_properties={"device": "gpu"} | job.detector_properties)
    workers = arguments.workers or max(min(devices, len(sources)), 1)
    streams = arguments.streams or (FILES_PER_WORKER if arguments.folder else CAMERAS_PER_WORKER)
    if not arguments.folder and len(sources) > workers * streams:
        raise Error(
            f"{workers} workers with --streams {streams} cannot take {len(sources)} cameras"
        )
    log.info("Sources: %d, workers: %d", len(sources), workers)

    pool = Pool(job, workers, streams, resources)
    # asyncio stops in good order on SIGINT, which a shell's background jobs ignore at first.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        asyncio.run(pool.run(sources))
    except KeyboardInterrupt:
        if arguments.folder:
            raise
        pool.stop_cameras()
    if pool.failed:
        raise Error(f"{len(pool.failed)} of {len(sources)} sources failed")


def main() -> None:
    arguments = parse_arguments()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    log.setLevel(logging.INFO)
    try:
        run(arguments)
    except ModuleNotFoundError as error:
        sys.exit(f"clnn-cluster: {error}. Install this package with its extra, [cluster]")
    except (Error, OSError, UnicodeError) as error:
        sys.exit(f"clnn-cluster: {without_secrets(str(error))}")
    except KeyboardInterrupt:
        sys.exit("clnn-cluster: interrupted. A rerun goes on with what is not finished")
