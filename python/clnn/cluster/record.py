"""An output folder's .job.json, which says what its results were made from."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from clnn.cluster.job import Job
from clnn.cluster.job_files import digest_of
from clnn.errors import Error

VERSION = 2


@dataclass
class Record:
    settings: dict[str, str]  # Digests, as the options may hold passwords.
    files: dict[str, str] = field(default_factory=dict)  # Digests of those that the job reads.
    videos: dict[str, str] = field(default_factory=dict)  # The identity for each result's key.
    version: int = VERSION

    @staticmethod
    def of(job: Job, videos: Path, files: dict[str, Path]) -> "Record":
        settings = {
            "videos": str(videos.resolve()),
            "model": digest_of(job.model),
            "--set": {k: v for k, v in job.detector_properties.items() if k != "device"},
            "--then": job.later_stages,
            "--publish": job.publisher_properties,
            "--topic": job.kafka and job.kafka.topic,
        }
        return Record(
            {name: digest(json.dumps(value, sort_keys=True)) for name, value in settings.items()},
            {name: digest_of(path) for name, path in files.items()},
        )

    @staticmethod
    def read(path: Path) -> "Record":
        try:
            fields = json.loads(path.read_bytes())
            if "version" not in fields:  # Version 1 is the settings alone.
                return Record(dict(fields), version=1)
            if fields["version"] != VERSION:
                raise Error(f"{path} is from a later clnn-cluster. Name another --output-dir")
            return Record(dict(fields["settings"]), dict(fields["files"]), dict(fields["videos"]))
        except (ValueError, TypeError, KeyError):
            raise Error(f"{path} is damaged. Delete it to make all results again") from None

    def write(self, path: Path) -> None:
        """Whole or not at all."""
        draft = path.with_name(f"{path.name}.{os.getpid()}")
        try:
            with draft.open("w") as file:
                json.dump(asdict(self), file, indent=1)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def differences(self, earlier: "Record") -> list[str]:
        if settings := differing_keys(self.settings, earlier.settings):
            return settings
        return [] if earlier.version == 1 else differing_keys(self.files, earlier.files)


def differing_keys(one: dict[str, str], other: dict[str, str]) -> list[str]:
    return [key for key in one | other if one.get(key) != other.get(key)]


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
