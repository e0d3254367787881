"""Keeps pipelines safe from the two events that their threads do not survive: exit and fork."""

import atexit
import ctypes
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clnn.gstreamer import Error

log = logging.getLogger("clnn")

Stop = Callable[[], Error | None]

_playing: set[Stop] = set()
_player_id: int | None = None  # The process in which a pipeline first played.


def is_forked() -> bool:
    """Whether GStreamer and OpenCL would wait for threads that only the parent has."""
    return _player_id not in (None, os.getpid())


def refuse_after_fork() -> None:
    if is_forked():
        raise Error(
            "This process was forked from one that had played a pipeline, and so can play none. "
            'Start it with multiprocessing.get_context("spawn")'
        )


@contextmanager
def stopped_at_exit(stop: Stop) -> Iterator[None]:
    global _player_id
    refuse_after_fork()
    _player_id = os.getpid()
    _playing.add(stop)
    try:
        yield
    finally:
        _playing.discard(stop)


def log_loss(stop: Stop) -> None:
    """Stops a pipeline where there is no caller to raise an error to."""
    if loss := stop():
        log.error("%s", loss)


@atexit.register
def _stop_all() -> None:
    """Later, Python ends any thread that calls it, with the locks that this thread holds."""
    for stop in list(_playing):
        log_loss(stop)


def _abandon_all() -> None:
    """A child must never free a pipeline that plays, as that waits for its threads."""
    for stop in _playing:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(stop))


os.register_at_fork(after_in_child=_abandon_all)
