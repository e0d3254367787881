"""The Ray actor that holds one device. Each stream is a call on a thread of its own."""

import os
import time
from collections.abc import Iterator

import ray

from clnn.cluster.connection import confinement
from clnn.cluster.job import Camera, File, Job, Source
from clnn.cluster.kafka import send_whole
from clnn.cluster.metrics import Metrics
from clnn.cluster.output_folder import OutputFolder
from clnn.cluster.videos import identity_of
from clnn.errors import Error
from clnn.gstreamer import Gst
from clnn.pipeline import Pipeline
from clnn.results import Frame
from clnn.stages import element, stats, video

REPORT_SECONDS = 2
STOP_POLL_SECONDS = 0.5


class Worker:
    """The streams' detectors have equal settings, so they share one model and its batches."""

    def __init__(self, job: Job) -> None:
        os.environ |= confinement(ray.get_gpu_ids(), os.environ)  # Before a driver is loaded.
        self._job = job
        self._metrics = Metrics()
        self._cameras: set[Pipeline] = set()
        self._stopping = False
        self._failed_at_stop: dict[str, str] = {}
        self._holder: Iterator[Frame] | None = None  # A pipeline that keeps the model loaded.

    def load(self) -> str:
        """Builds the model, which then stays loaded between files. Returns the device's name."""
        job = self._job
        if job.output and not job.output.is_dir():
            raise Error(f"This node does not see {job.output}. All nodes need that folder")
        detector = job.detector()
        # A mistake in the options shows here, and not once for each source.
        self._chain(element("videotestsrc"), job.detector(), job.publisher())
        detector.set_property("roi", None)  # It may lie outside the test picture.
        self._holder = iter(Pipeline("videotestsrc num-buffers=1", detector))
        next(self._holder)
        return stats(detector)["device"]

    def report_for_ever(self) -> None:
        while True:
            time.sleep(REPORT_SECONDS)
            self._metrics.report()

    def stop_cameras(self) -> dict[str, str]:
        """Blocks until their last results are delivered. Returns the cause for each that failed."""
        self._stopping = True
        while cameras := list(self._cameras):
            for pipeline in cameras:
                pipeline.end()
            time.sleep(STOP_POLL_SECONDS)
        return self._failed_at_stop

    def process(self, source: Source) -> int:
        """Returns the number of frames that it decoded."""
        if isinstance(source, File):
            return self._process_file(source)
        return self._watch_camera(source)

    def _process_file(self, file: File) -> int:
        job = self._job
        assert job.output
        output = OutputFolder(job.output)
        # Its first worker died between finishing it and saying so.
        if output.result(file).exists():
            return 0
        identity = identity_of(file.path)
        with output.draft(file) as draft:
            # Without the time of day, every attempt gives the same bytes.
            publisher = job.publisher(source=file.key, file_path=draft, add_system_timestamp=False)
            detector = job.detector()
            with self._metrics.counting(detector, publisher):
                self._chain(video(file.path), detector, publisher).run()
            if not (frames := stats(detector)["frames"]):
                raise Error("No frame was decoded")
            if identity_of(file.path) != identity:
                raise Error("It changed while it was read")
            if job.kafka:
                send_whole(job.kafka, file.key, draft)
        return frames

    def _watch_camera(self, camera: Camera) -> int:
        job = self._job
        if kafka := job.kafka:
            return self._play_camera(
                camera,
                method="kafka",
                address=kafka.address,
                topic=kafka.topic,
                kafka_config=kafka.config,
            )
        if not job.output:
            return self._play_camera(camera)
        with OutputFolder(job.output).recording(camera) as path:
            return self._play_camera(camera, file_path=path)

    def _site_elements(self, camera: Camera) -> list[Gst.Element]:
        device = {"device": self._job.detector_properties.get("device", "auto")}
        return [
            element(factory, **(device | settings if "model" in settings else settings))
            for factory, settings in camera.stages
        ]

    def _play_camera(self, camera: Camera, **target: object) -> int:
        """Without a target, the camera's own stages publish."""
        outputs = [self._job.publisher(source=camera.key, **target)] if target else []
        if camera.stages:
            elements = self._site_elements(camera) + outputs
            detector, publisher, pipeline = elements[1], elements[-1], Pipeline(*elements)
        else:
            detector, publisher = self._job.detector(no_block=True), outputs[0]
            pipeline = self._chain(element("clsource", uri=camera.uri), detector, publisher)
        self._cameras.add(pipeline)
        try:
            with self._metrics.counting(detector, publisher):
                pipeline.run()
        except Error as error:
            if self._stopping:
                self._failed_at_stop[camera.key] = str(error)
            raise
        finally:
            self._cameras.remove(pipeline)
        return stats(detector)["frames"]

    def _chain(self, source: Gst.Element, detector: Gst.Element, last: Gst.Element) -> Pipeline:
        return Pipeline(source, detector, self._job.later_stages or "identity", last)
