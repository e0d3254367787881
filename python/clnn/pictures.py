"""Arrays as pictures."""

import os

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clnn.errors import Error

CHANNEL_COUNTS = (1, 3, 4)


def as_picture(given: ArrayLike) -> NDArray[np.uint8]:
    """A view of [height, width, channels]. It takes grey, RGB or RGBA, and Pillow's images."""
    if isinstance(given, str | bytes | os.PathLike):
        raise Error("A picture is an array. Read the file first, for instance with PIL.Image.open")
    mode = str(getattr(given, "mode", "RGB"))
    if mode.startswith("I;16"):  # Pillow's own conversion would clip it to white.
        given = (np.asarray(given) >> 8).astype(np.uint8)
    elif mode not in ("RGB", "L", "I", "F") and hasattr(given, "convert"):
        given = given.convert("RGB")  # A palette or CMYK would pass for grey or RGBA.
    array = np.asarray(given)
    if array.dtype != np.uint8:
        found = "None" if given is None else array.dtype
        raise Error(f"A picture holds uint8 from 0 to 255, not {found}. The model scales it itself")
    if array.ndim == 2:
        array = array[:, :, None]
    if array.ndim != 3 or array.shape[2] not in CHANNEL_COUNTS or array.size == 0:
        is_planar = array.ndim == 3 and array.shape[0] in CHANNEL_COUNTS and array.size > 0
        hint = ". For channels first, pass array.transpose(1, 2, 0)" if is_planar else ""
        raise Error(
            f"A picture is [height, width] with 1, 3 or 4 channels, not {array.shape}{hint}"
        )
    # The engine reads a stride of 0 as "packed", but a broadcast array repeats along it.
    if any(
        step == 0 and extent > 1 for step, extent in zip(array.strides, array.shape, strict=True)
    ):
        return np.ascontiguousarray(array)
    return array
