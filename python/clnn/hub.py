"""Finds a model on the disk, or else on the Hugging Face Hub."""

import os
import re
from pathlib import Path

from clnn.errors import Error

DESCRIPTIONS = ["*config.json", "tokenizer.json", "spiece.model"]
# A repository may hold a dozen quantised variants beside these.
USUAL_FILES = ["model.onnx*", "onnx/model.onnx*"]
TOWERS = ["*vision_model.onnx*", "*text_model.onnx*"]


def locate(model: str | os.PathLike[str], revision: str | None = None) -> Path:
    """A text such as "owner/name" that is no path here is fetched with the Hub's own client."""
    path = Path(model).expanduser()
    is_name = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model)
    if path.exists() or not is_name or path.suffix == ".onnx":
        return path
    from huggingface_hub import snapshot_download

    for wanted in (USUAL_FILES, TOWERS, ["*.onnx*"]):
        try:
            folder = Path(
                snapshot_download(
                    str(model), revision=revision, allow_patterns=DESCRIPTIONS + wanted
                )
            )
        except Exception as error:  # Its errors share no base class.
            raise Error(
                f"{model} is no path here, and the Hugging Face Hub says: {error}"
            ) from error
        if any(folder.rglob("*.onnx")):
            return folder
    raise Error(f"{model} on the Hugging Face Hub has no ONNX file. Export it with Optimum first")
