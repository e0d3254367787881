"""Finds the files besides the videos on which a job's results depend."""

import hashlib
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

from clnn.cluster.job import Job
from clnn.gstreamer import GObject, Gst
from clnn.stages import parse

# In ONNX's protobuf: the key "location" of a tensor's external data, and its value's length.
WEIGHTS_FILE = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")


def files_of(job: Job) -> dict[str, Path]:
    """Zones, labels, further models and the models' side files, by the name to show for each."""
    stages = parse(job.later_stages or "identity", has_input=True)
    texts = [*job.detector_properties.values(), *texts_read_by(stages)]
    # Unlike Path, this takes text that is too long for a name.
    files = {text: Path(text) for text in texts if os.path.isfile(text)}  # noqa: PTH113
    for model in [job.model, *(each for each in files.values() if each.suffix == ".onnx")]:
        files |= {f"{each.name} of {model.name}": each for each in side_files(model)}
    return files


def texts_read_by(stage: Gst.Element) -> Iterator[str]:
    if isinstance(stage, Gst.Bin):
        for child in stage.children:
            yield from texts_read_by(child)
    elif stage.srcpads:  # A sink's file is an output, and so is a file-path.
        for spec in stage.list_properties():
            is_text = spec.value_type == GObject.TYPE_STRING
            is_readable = spec.flags & GObject.ParamFlags.READABLE
            if is_text and is_readable and spec.name not in ("name", "file-path"):
                yield stage.get_property(spec.name) or ""


def side_files(model: Path) -> list[Path]:
    names = {f"{model.name}.modelinfo", f"{model.stem}.modelinfo", f"{model.stem}.clnn.json"}
    names |= set(weights_files(model))
    if model.name.startswith("model"):  # As in a folder from Hugging Face.
        names |= {"config.json", "preprocessor_config.json"}
    paths = (folder / name for name in names for folder in (model.resolve().parent, model.parent))
    return [path for path in paths if path.is_file()]


def weights_files(model: Path) -> Iterator[str]:
    if model.stat().st_size == 0:
        return
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for found in WEIGHTS_FILE.finditer(data):
            length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
            yield os.fsdecode(data[found.end() : found.end() + length])


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
