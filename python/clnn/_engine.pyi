import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clnn.results import Result

def opencl_gpus() -> list[str]: ...

class Tokenizer:
    def __init__(self, model: os.PathLike[str], /) -> None: ...
    def tokens(self, text: str, /) -> list[int]: ...

class Model:
    labels: list[str]
    capacity: int
    device: str
    preset: str
    def __init__(self, path: os.PathLike[str], **options: object) -> None: ...
    def run(
        self,
        arrays: list[NDArray[np.uint8]],
        is_bgr: bool,
        region: tuple[int, int, int, int] | None,
        /,
    ) -> list[Result]: ...

class Network:
    inputs: dict[str, tuple[int, ...]]
    outputs: dict[str, tuple[int, ...]]
    def __init__(self, path: os.PathLike[str], device: str, precision: str, /) -> None: ...
    def run(self, arrays: list[ArrayLike], /) -> dict[str, NDArray[Any]]: ...
