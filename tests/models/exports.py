"""Well-known architectures, exported to ONNX by PyTorch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pictures import Array, Recipe

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
HALF_RANGE = (127.5, 127.5, 127.5)


@dataclass(frozen=True)
class Export:
    hub_name: str
    recipe: Recipe
    # For transformers: the model's class, the fields of its output, and its settings where they are
    # not that class's defaults.
    model_class: str = ""
    outputs: tuple[str, ...] = ("logits",)
    settings: tuple[tuple[str, Any], ...] = ()


EXPORTS = {
    "resnet50": Export(
        "timm/resnet50.a1_in1k", Recipe((224, 224), IMAGENET_MEAN, IMAGENET_STD, "crop")
    ),
    "vit-base": Export(
        "google/vit-base-patch16-224",
        Recipe((224, 224), HALF_RANGE, HALF_RANGE),
        "ViTForImageClassification",
        settings=(("num_labels", 1000),),
    ),
    "dinov2-small": Export(
        "facebook/dinov2-small",
        Recipe((224, 224), IMAGENET_MEAN, IMAGENET_STD, "crop"),
        "Dinov2Model",
        ("pooler_output", "last_hidden_state"),
        (("hidden_size", 384), ("num_attention_heads", 6), ("image_size", 518), ("patch_size", 14)),
    ),
    "detr-resnet-50": Export(
        "facebook/detr-resnet-50",
        Recipe((640, 480), IMAGENET_MEAN, IMAGENET_STD),
        "DetrForObjectDetection",
        ("logits", "pred_boxes"),
        (("num_labels", 91), ("use_pretrained_backbone", False)),
    ),
}


def export(spec: Export, path: Path, example: Array, random_weights: bool) -> None:
    # These take seconds to load, and only exporting needs them.
    import timm
    import torch
    import transformers

    class Outputs(torch.nn.Module):
        def __init__(self, model: torch.nn.Module) -> None:
            super().__init__()
            self.model = model

        def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
            result = self.model(pixels)
            return tuple(result[name] for name in spec.outputs)

    torch.manual_seed(0)
    pixels = torch.from_numpy(example)
    if not spec.model_class:
        name = spec.hub_name.removeprefix("timm/")
        model = timm.create_model(name, pretrained=not random_weights, zero_init_last=False)
        if random_weights:  # Gives the normalisations statistics that keep values in range.
            for layer in model.modules():
                if isinstance(layer, torch.nn.BatchNorm2d):
                    layer.momentum = 1.0
            model(pixels)
    else:
        kind = getattr(transformers, spec.model_class)
        options: dict[str, Any] = {"attn_implementation": "eager"}
        if "Detr" in spec.model_class:  # Its own file holds the backbone's weights too.
            options["use_pretrained_backbone"] = False
        if random_weights:
            model = Outputs(kind(kind.config_class(**options | dict(spec.settings))))
        else:
            config = kind.config_class.from_pretrained(spec.hub_name, **options)
            model = Outputs(kind.from_pretrained(spec.hub_name, config=config))

    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    with torch.no_grad():
        torch.onnx.export(model.eval(), (pixels,), str(unfinished), opset_version=17, dynamo=False)
    unfinished.rename(path)
