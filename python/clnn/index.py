"""Finds moments in videos by their description. It needs GStreamer, but not PyGObject."""

import os
from pathlib import Path

from clnn import _gst, process
from clnn.errors import Error
from clnn.hub import locate
from clnn.results import Moment

AnyPath = str | os.PathLike[str]


class Index:
    """The index in a data folder, which `clnn index`, `clnn search` and `clnn serve` use too.
    `model` is SigLIP or CLIP. An index that is not empty knows its own."""

    def __init__(
        self,
        folder: AnyPath = "clnn-data",
        model: AnyPath | None = None,
        *,
        text_model: AnyPath | None = None,
        device: str | int = "auto",
    ) -> None:
        process.claim_engine()
        _gst.register_elements()
        self._index = _gst.Index(
            Path(folder).expanduser().absolute(),
            None if model is None else locate(model),
            None if text_model is None else locate(text_model),
            str(device),
        )
        process.abandon_in_child(self._index)

    def add(
        self, *paths: AnyPath, detector: AnyPath | None = None, interval: float = 2
    ) -> dict[Path, str]:
        """Adds videos, photos and folders: a frame every `interval` seconds and, with a detector,
        the best crop of each track. Gives "indexed", "resumed" or "unchanged" for each file."""
        process.refuse_after_fork()
        files = [Path(each).expanduser() for each in paths]
        return self._index.add(files, None if detector is None else locate(detector), interval)

    def search(
        self,
        words: str | None = None,
        *,
        like: AnyPath | None = None,
        source: str | None = None,
        count: int = 10,
    ) -> list[Moment]:
        """The best first. `like` is a photo, in place of words. `source` is a moment's."""
        process.refuse_after_fork()
        if (words is None) == (like is None):
            raise Error("Give either words or like")
        photo = None if like is None else Path(like).expanduser()
        return self._index.search(words or "", photo, source or "", max(count, 0))
