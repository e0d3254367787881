"""Writes plain `torch.onnx.export`s of popular networks, with seeded random weights, for timing.

Usage: stock_exports.py FOLDER [NAME...]

It needs torchvision, timm, Transformers and, for the YOLO networks, Ultralytics.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch


class Network(torch.nn.Module):
    """A library's module, as a function from pictures to a list of tensors."""

    def __init__(self, module: Any, side: int, outputs: Callable[[Any], list[Any]]) -> None:
        super().__init__()
        self.module = module
        self.side = side
        self.outputs = outputs

    def forward(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        return self.outputs(self.module(pictures))


def calibrate(network: Network) -> None:
    """Without statistics of their own, deep random networks fade to zero or overflow FP16."""
    network.eval().requires_grad_(False)
    norms = [each for each in network.modules() if isinstance(each, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1
        norm.bias.uniform_(0.5, 1.5)
    if norms:
        network(torch.rand(2, 3, network.side, network.side))
    network.eval()


def from_timm(name: str, **settings: Any) -> Network:
    import timm

    return Network(timm.create_model(name, **settings), 224, lambda scores: [scores])


def from_torchvision(name: str) -> Network:
    import torchvision

    return Network(torchvision.models.get_model(name), 224, lambda scores: [scores])


def from_transformers(kind: str, side: int, output: str, **settings: Any) -> Network:
    import transformers

    model = getattr(transformers, kind)
    return Network(model(model.config_class(**settings)), side, lambda found: [found[output]])


def from_ultralytics(name: str) -> Network:
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel(f"{name}.yaml", verbose=False)
    model.model[-1].export = True
    model.model[-1].format = "onnx"
    # The scores go apart, as the boxes' large numbers would hide them from the check.
    network = Network(model, 640, lambda found: [found[:, :4], found[:, 4:]])
    calibrate(network)
    model.fuse(verbose=False)
    return network


def rt_detr(depths: list[int], layer_type: str, **settings: Any) -> Network:
    import transformers

    widths = [(64 if layer_type == "basic" else 256) << stage for stage in range(4)]
    backbone = transformers.RTDetrResNetConfig(
        depths=depths, hidden_sizes=widths, layer_type=layer_type, out_indices=[2, 3, 4]
    )
    config = transformers.RTDetrConfig(
        backbone_config=backbone, encoder_in_channels=widths[1:], num_labels=80, **settings
    )
    model = transformers.RTDetrForObjectDetection(config)
    return Network(model, 640, lambda found: [found["logits"], found["pred_boxes"]])


class Owl(torch.nn.Module):
    """What OWL-ViT does for each picture, once it has the embeddings of 20 prompts."""

    def __init__(self) -> None:
        import transformers

        super().__init__()
        self.model = transformers.OwlViTForObjectDetection(transformers.OwlViTConfig())
        self.register_buffer("prompts", torch.randn(1, 20, 512))
        # A plain attribute would stay on the host, and be copied in each call.
        self.register_buffer("box_bias", self.model.box_bias.clone())
        # The library's own deviation of 1 would saturate the boxes.
        for layer in [*self.model.box_head.modules(), *self.model.class_head.modules()]:
            if isinstance(layer, torch.nn.Linear):
                layer.reset_parameters()

    def forward(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        grid = self.model.image_embedder(pictures)[0]
        patches = grid.flatten(1, 2)
        prompts = self.prompts.expand(len(pictures), -1, -1)
        logits = self.model.class_predictor(patches, prompts)[0]
        boxes = self.model.box_head(patches) + self.box_bias
        return [logits, boxes.sigmoid()]


# These are exported only when they are named.
IMAGE_TOWERS: dict[str, Callable[[], Network]] = {
    "owl_vit_b32": lambda: Network(Owl(), 768, list),
    "siglip_b16": partial(from_transformers, "SiglipVisionModel", 224, "pooler_output"),
}

NETWORKS: dict[str, Callable[[], Network]] = {
    "yolo11n": partial(from_ultralytics, "yolo11n"),
    "yolo11m": partial(from_ultralytics, "yolo11m"),
    "yolo26s": partial(from_ultralytics, "yolo26s"),
    "rt_detr_r18": partial(rt_detr, [2, 2, 2, 2], "basic", hidden_expansion=0.5, decoder_layers=3),
    "rt_detr_r50": partial(rt_detr, [3, 4, 6, 3], "bottleneck"),
    "segformer_b0": partial(
        from_transformers, "SegformerForSemanticSegmentation", 512, "logits", num_labels=150
    ),
    "depth_anything_v2_s": partial(
        from_transformers, "DepthAnythingForDepthEstimation", 518, "predicted_depth"
    ),
    "clip_vit_b32": partial(
        from_transformers, "CLIPVisionModelWithProjection", 224, "image_embeds"
    ),
    "resnet50": partial(from_torchvision, "resnet50"),
    "mobilenet_v3_l": partial(from_torchvision, "mobilenet_v3_large"),
    "efficientnet_b0": partial(from_torchvision, "efficientnet_b0"),
    # The usual layer scale of 1e-6 would hide the blocks from the check of the outputs.
    "convnext_t": partial(from_timm, "convnext_tiny", ls_init_value=0.5),
    "swin_t": partial(from_timm, "swin_tiny_patch4_window7_224"),
}


def build(name: str) -> Network:
    """Gives the same weights in every process."""
    torch.manual_seed(1)
    network = (NETWORKS | IMAGE_TOWERS)[name]()
    calibrate(network)
    return network


def export(name: str, path: Path) -> None:
    network = build(name)
    picture = torch.rand(1, 3, network.side, network.side)
    torch.onnx.export(network, (picture,), path, opset_version=17, dynamo=False)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or NETWORKS:
        export(name, folder / f"{name}.onnx")
