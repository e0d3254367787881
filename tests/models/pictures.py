"""Real pictures, as a model's input."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def read_picture(shared: Path, name: str, roi: list[int] | None = None) -> Array:
    """BGR pixels of `path` or `path#frame`."""
    path, _, frame = name.partition("#")
    if frame:
        video = cv2.VideoCapture(str(shared / path))
        for _ in range(int(frame)):
            video.grab()
        picture = video.read()[1]
    else:
        picture = cv2.imread(str(shared / path))
    if picture is None:
        raise FileNotFoundError(f"cannot read the picture {shared / name}")
    return picture[roi[1] : roi[3], roi[0] : roi[2]] if roi else picture


@dataclass(frozen=True)
class Recipe:
    """The fields are those of the shared data's expected results."""

    size: tuple[int, int]
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    fit: str = "stretch"
    order: str = "RGB"
    pad: int = 0
    layout: str = "NCHW"
    dtype: str = "float32"

    def place(self, picture: Array) -> tuple[int, int, int, int]:
        """Left, top, width and height of the picture in the input."""
        width, height = self.size
        if self.fit in ("stretch", "crop"):
            return 0, 0, width, height
        scale = min(width / picture.shape[1], height / picture.shape[0])
        w, h = round(picture.shape[1] * scale), round(picture.shape[0] * scale)
        centred = self.fit == "pad-centre"
        return ((width - w) // 2, (height - h) // 2, w, h) if centred else (0, 0, w, h)

    def tensor(self, picture: Array) -> Array:
        if self.fit == "crop":
            side = min(picture.shape[:2]) * 224 // 256
            top, left = ((extent - side) // 2 for extent in picture.shape[:2])
            picture = picture[top : top + side, left : left + side]
        left, top, width, height = self.place(picture)
        pixels = np.full((self.size[1], self.size[0], 3), self.pad, np.uint8)
        pixels[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
        if self.order == "RGB":
            pixels = pixels[..., ::-1]
        values = (pixels - np.array(self.mean)) / np.array(self.std)
        if self.layout == "NCHW":
            values = values.transpose(2, 0, 1)
        return np.ascontiguousarray(values[None], self.dtype)
