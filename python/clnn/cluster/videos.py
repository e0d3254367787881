"""Finds the videos in a folder, and tells whether one has changed."""

import hashlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from clnn.cluster.job import File
from clnn.errors import Error

log = logging.getLogger("clnn")

SUFFIXES = (
    ".264 .265 .3g2 .3gp .asf .avc .avi .dav .divx .dv .f4v .flv .h264 .h265 .hevc .ivf .m1v .m2t "
    ".m2ts .m2v .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .qt .ts .vob .webm .wmv "
    ".y4m"
)
SAMPLE_BYTES = 1 << 16


def identity_of(video: Path) -> str:
    """Its size, its time of change and a digest of both ends. All of it would take too long."""
    with video.open("rb") as file:
        status = os.fstat(file.fileno())
        ends = hashlib.sha256(file.read(SAMPLE_BYTES))
        file.seek(max(status.st_size - SAMPLE_BYTES, 0))
        ends.update(file.read(SAMPLE_BYTES))
    return f"{status.st_size} {status.st_mtime_ns} {ends.hexdigest()[:32]}"


class Videos:
    """Those at any depth, also through links. It logs each file or folder that it leaves out."""

    def __init__(self, folder: Path, output: Path) -> None:
        if not folder.is_dir():
            raise Error(f"{folder} is not a folder")
        self.folder, self._output = folder, output.resolve()
        self.unreadable = 0
        self.files = list(self._find_in(folder, {folder.resolve()}))
        if not self.files:
            raise Error(f"{folder} has no readable file that ends in one of {SUFFIXES}")

    def _find_in(self, folder: Path, ancestors: set[Path]) -> Iterator[File]:
        for path in sorted(folder.iterdir()):
            key = path.relative_to(self.folder).as_posix()
            try:
                if reason := self._reason_to_leave_out(path, ancestors):
                    log.warning("%s is left out: %s", key, reason)
                elif path.is_dir():
                    yield from self._find_in(path, ancestors | {path.resolve()})
                else:
                    yield File(key, path.absolute(), identity_of(path))
            except OSError as error:
                self.unreadable += 1
                log.error("%s failed: %s", key, error.strerror)

    def _reason_to_leave_out(self, path: Path, ancestors: set[Path]) -> str | None:
        # macOS leaves a "._NAME" beside each file, and desktops a ".Trash".
        if path.name.startswith("."):
            return "it is hidden"
        path.stat()  # A broken link may stand for a whole disk of videos that is not mounted.
        if path.is_dir():
            if path.resolve() == self._output:
                return "it is the output folder"
            return "it links to a folder above it" if path.resolve() in ancestors else None
        if path.suffix.lower() not in SUFFIXES.split():
            return "its suffix is not that of a video"
        return None if path.is_file() else "it is not a regular file"
