"""A picture in, results out. Nothing here needs GStreamer."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clnn import _engine, process
from clnn.errors import Error
from clnn.hub import locate
from clnn.pictures import as_picture
from clnn.results import Box, Result

Precision = Literal["auto", "fp32", "fp16"]
Path = str | os.PathLike[str]
Region = Box | tuple[float, float, float, float]

# So that a long list of pictures need not fit in memory, or on the device, at once.
MOST_AT_ONCE = 256


class Model:
    """An ONNX file, a Hugging Face folder or a name on that hub, with its pre-processing and its
    decoding. The options are the elements' properties. Calls release the GIL, and those of several
    threads are batched together."""

    def __init__(
        self,
        path: Path,
        *,
        device: str | int = "auto",
        precision: Precision = "auto",
        preset: str | None = None,
        labels: Sequence[str] | None = None,
        labels_file: Path | None = None,
        classes: str | Iterable[str] | Mapping[str, float] | None = None,
        threshold: float | None = None,
        iou_threshold: float | None = None,
        top_k: int = 1,
        batch_size: int = 0,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        color_order: str | None = None,
        resize: str | None = None,
        input_width: int | None = None,
        input_height: int | None = None,
        raw: bool = False,
        prompts: Sequence[str] = (),
        text_model: Path | None = None,
        revision: str | None = None,
    ) -> None:
        process.claim_engine()
        if classes is not None and not isinstance(classes, str):
            classes = json.dumps(dict(classes) if isinstance(classes, Mapping) else list(classes))
        self._open = partial(
            _engine.Model,
            locate(path, revision),
            device=str(device),
            precision=precision,
            preset=preset,
            labels=labels,
            labels_file=labels_file,
            classes=classes,
            threshold=threshold,
            iou_threshold=iou_threshold,
            top_k=top_k,
            batch_size=batch_size,
            mean=mean,
            std=std,
            color_order=color_order,
            resize=resize,
            input_width=input_width,
            input_height=input_height,
            raw=raw,
            text_model=text_model and locate(text_model),
        )
        self.prompts = prompts
        self._threads = ThreadPoolExecutor(self._model.capacity, "clnn")
        self.device = self._model.device
        self.preset = self._model.preset

    @property
    def prompts(self) -> Sequence[str]:
        """What the model looks for. Setting them runs the text tower, and builds nothing anew."""
        return self._prompts

    @prompts.setter
    def prompts(self, texts: Sequence[str]) -> None:
        process.refuse_after_fork()
        if isinstance(texts, str):
            raise Error(f"prompts is a list of texts, such as [{texts!r}]")
        self._model = self._open(prompts=list(texts))
        process.abandon_in_child(self._model)
        self._prompts = tuple(texts)
        self.labels = self._model.labels

    def __call__(
        self, picture: ArrayLike, *, bgr: bool = False, region: Region | None = None
    ) -> Result:
        """`picture` is uint8 [height, width, channels] with any strides: RGB, or BGR as OpenCV
        gives it. With a `region` of x, y, width and height the model sees only that part."""
        process.refuse_after_fork()
        array = as_picture(picture)
        return self._model.run([array], bgr, None if region is None else inside(region, array))[0]

    def batch(self, pictures: Iterable[ArrayLike], *, bgr: bool = False) -> list[Result]:
        """They may differ in size."""
        process.refuse_after_fork()
        if isinstance(pictures, np.ndarray) and pictures.ndim == 3 and pictures.shape[2] <= 4:
            raise Error("This is one picture. Call the model itself, or pass [picture]")
        results: list[Result] = []
        waiting: list[NDArray[np.uint8]] = []
        for picture in pictures:
            array = as_picture(picture)
            # A generator may fill one array again and again.
            waiting.append(array if isinstance(pictures, Sequence | np.ndarray) else array.copy())
            if len(waiting) == MOST_AT_ONCE:
                results += self._model.run(waiting, bgr, None)
                waiting = []
        return results + self._model.run(waiting, bgr, None)

    def submit(
        self, picture: ArrayLike, *, bgr: bool = False, region: Region | None = None
    ) -> Future[Result]:
        """Returns at once. Leave the array unchanged until the future is done. In a coroutine,
        await asyncio.wrap_future() of it."""
        process.refuse_after_fork()
        return self._threads.submit(self, as_picture(picture), bgr=bgr, region=region)


def inside(region: Region, picture: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    x, y, width, height = region
    left, top = max(round(x), 0), max(round(y), 0)
    right, bottom = (
        min(round(x + width), picture.shape[1]),
        min(round(y + height), picture.shape[0]),
    )
    if right <= left or bottom <= top:
        raise Error(f"The region {tuple(region)} is empty, or lies outside the picture")
    return left, top, right - left, bottom - top


class Network:
    """Any ONNX file on raw tensors, with no pre-processing. It is built at the first call, and
    again when the inputs' shapes change. `inputs` and `outputs` give the file's shapes, with -1 for
    a dynamic extent."""

    def __init__(
        self,
        path: Path,
        *,
        device: str | int = "auto",
        precision: Precision = "auto",
        revision: str | None = None,
    ) -> None:
        process.claim_engine()
        self._network = _engine.Network(locate(path, revision), str(device), precision)
        process.abandon_in_child(self._network)
        self.inputs = self._network.inputs
        self.outputs = self._network.outputs

    def __call__(self, inputs: ArrayLike | Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """Takes arrays by name, or the only one, and returns the outputs by name."""
        process.refuse_after_fork()
        named = (
            inputs if isinstance(inputs, Mapping) else dict.fromkeys(list(self.inputs)[:1], inputs)
        )
        if named.keys() != self.inputs.keys():
            raise Error(f"The model's inputs are {list(self.inputs)}, but it got {list(named)}")
        for name, wanted in self.inputs.items():
            shape = np.shape(named[name])
            if wanted and not fits(shape, wanted):
                raise Error(f'The input "{name}" must have the shape {wanted}, not {shape}')
        return self._network.run([named[name] for name in self.inputs])


def fits(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    pairs = zip(shape, wanted, strict=True)
    return len(shape) == len(wanted) and all(each in (extent, -1) for extent, each in pairs)
