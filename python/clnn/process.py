"""Keeps pipelines and models safe from exit and fork, which their threads do not survive."""

import atexit
import ctypes
import logging
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clnn.errors import Error

log = logging.getLogger("clnn")

Stop = Callable[[], Error | None]

_playing: set[Stop] = set()
_player_id: int | None = None  # The process in which a pipeline or a model first ran.
_models: weakref.WeakSet[object] = weakref.WeakSet()


def is_forked() -> bool:
    """Whether GStreamer and OpenCL would wait for threads that only the parent has."""
    return _player_id not in (None, os.getpid())


def refuse_after_fork() -> None:
    if is_forked():
        raise Error(
            "This process was forked from one that had run a pipeline or a model, and so can "
            "run none. "
            'Start it with multiprocessing.get_context("spawn")'
        )


def claim_engine() -> None:
    """Call it before anything starts the engine's threads."""
    global _player_id
    refuse_after_fork()
    _player_id = os.getpid()


def abandon_in_child(model: object) -> None:
    _models.add(model)


@contextmanager
def stopped_at_exit(stop: Stop) -> Iterator[None]:
    claim_engine()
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
    """A child must never free a model or a pipeline that plays, as that waits for its threads."""
    for owner in [*_playing, *_models]:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


os.register_at_fork(after_in_child=_abandon_all)
