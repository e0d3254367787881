"""The folder of results, which all nodes share. It is also the record of what is finished."""

import logging
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from clnn.cluster.job import Camera, File, Job
from clnn.cluster.job_files import files_of
from clnn.cluster.record import Record, digest
from clnn.cluster.videos import Videos
from clnn.errors import Error

log = logging.getLogger("clnn")


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._drafts = path / ".drafts"
        self._record = path / ".job.json"

    def claim(self, job: Job, videos: Videos) -> None:
        """Afterwards, a video has a result only if this job made it from the video as it is now.
        Refuses a folder with the results of another job."""
        job_files = files_of(job)
        record = Record.of(job, videos.folder, job_files)
        if self._record.exists() and any(self._path.rglob("*.jsonl")):
            earlier = Record.read(self._record)
            if changed := record.differences(earlier):
                raise Error(
                    f"{self._path} holds the results of a job that differs in: "
                    f"{', '.join(changed)}. Name another --output-dir"
                )
            record.videos = earlier.videos
            if earlier.version == 1:
                record.videos = self._identities_by_age(videos.files, job_files.values())
        # Stale results go before the record vouches for the new ones, so a crash loses no track.
        for file in videos.files:
            if record.videos.get(file.key) != file.identity and self.result(file).exists():
                aside = move_aside(self.result(file))
                log.warning("%s may have changed, so its result moves to %s", file.key, aside)
            record.videos[file.key] = file.identity
        self._path.mkdir(parents=True, exist_ok=True)
        record.write(self._record)

    def _identities_by_age(self, files: list[File], job_files: Iterable[Path]) -> dict[str, str]:
        """Where none was recorded, a result holds if nothing that it was made from is newer."""
        job_changed = max((path.stat().st_mtime_ns for path in job_files), default=0)
        return {
            file.key: file.identity
            for file in files
            if (result := self.result(file)).exists()
            and result.stat().st_mtime_ns >= max(job_changed, file.path.stat().st_mtime_ns)
        }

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

    @contextmanager
    def recording(self, camera: Camera) -> Iterator[Path]:
        """A new file for each start of a camera. One that gets no line is removed."""
        folder = self._path / camera.key
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.jsonl"
        try:
            yield path
        finally:
            with suppress(FileNotFoundError):
                if path.stat().st_size == 0:
                    path.unlink()


def move_aside(result: Path) -> Path:
    names = (result.with_name(f"{result.name}.{number}") for number in count(1))
    return result.rename(next(name for name in names if not name.exists()))
