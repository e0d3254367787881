"""The folder of results, which all nodes share. It is also the record of what is finished."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from clnn.cluster.job import Camera, File, Job
from clnn.gstreamer import Error


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._drafts = path / ".drafts"

    def claim(self, job: Job, videos: Path) -> None:
        """Refuses a folder with the results of another job, which would pass for finished."""
        settings = {
            "videos": str(videos.resolve()),
            "model": hashlib.sha256(job.model.read_bytes()).hexdigest(),
            "--set": {k: v for k, v in job.detector_properties.items() if k != "device"},
            "--then": job.later_stages,
            "--publish": job.publisher_properties,
            "--topic": job.kafka and job.kafka.topic,
        }
        digests = {name: digest(json.dumps(v, sort_keys=True)) for name, v in settings.items()}
        record = self._path / ".job.json"
        if record.exists() and any(self._path.rglob("*.jsonl")):
            earlier = json.loads(record.read_text())
            if changed := [name for name in digests if earlier.get(name) != digests[name]]:
                raise Error(
                    f"{self._path} holds the results of a job that differs in: "
                    f"{', '.join(changed)}. Name another --output-dir"
                )
        else:
            self._path.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(digests))

    def result(self, file: File) -> Path:
        return self._path / f"{file.key}.jsonl"

    @contextmanager
    def draft(self, file: File) -> Iterator[Path]:
        """A file to write, which becomes the result if the block ends without an exception."""
        prefix = digest(file.key)
        self._drafts.mkdir(exist_ok=True)
        # What a dead worker left. Should that one still run, it can now finish nothing.
        for abandoned in self._drafts.glob(f"{prefix}-*"):
            abandoned.unlink(missing_ok=True)
        draft = self._drafts / f"{prefix}-{uuid.uuid4().hex}"
        try:
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            self.result(file).parent.mkdir(parents=True, exist_ok=True)
            draft.replace(self.result(file))
        finally:
            draft.unlink(missing_ok=True)

    def new_recording(self, camera: Camera) -> Path:
        """A camera gets a new file whenever a worker takes it, so that none is overwritten."""
        folder = self._path / camera.key
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.jsonl"


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
