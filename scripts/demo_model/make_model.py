"""Downloads DETR ResNet-50 (Meta, Apache-2.0) from huggingface.co and writes it as ONNX."""

import argparse
import hashlib
import json
import sys
from pathlib import Path

import onnx
from detr import export_detr
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

REPOSITORY = "facebook/detr-resnet-50"
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
SHA256 = {
    "config.json": "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6",
    "model.safetensors": "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
}


def download(name: str) -> Path:
    try:
        path = Path(hf_hub_download(REPOSITORY, name, revision=REVISION))
    except Exception as error:  # The hub's client passes on the errors of several libraries.
        sys.exit(f"Cannot download {name} of {REPOSITORY} from huggingface.co: {error}")
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256[name]:
            sys.exit(f"{path.resolve()} does not have the expected hash. Delete it and try again.")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--height", type=int, default=480)
    parser.add_argument("--width", type=int, default=640)
    arguments = parser.parse_args()

    config = json.loads(download("config.json").read_text(encoding="utf-8"))
    weights = load_file(download("model.safetensors"))
    model = export_detr(weights, config, arguments.height, arguments.width)

    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    partial = arguments.output.with_suffix(".part")
    onnx.save_model(model, partial, format="protobuf")
    partial.replace(arguments.output)


if __name__ == "__main__":
    main()
