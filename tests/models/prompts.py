"""Compares OWL-ViT and SigLIP, as Optimum exports them, with the transformers package.

With --random-weights, for a machine with no network, each model's folder must already hold its
configuration and tokenizer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

OWL, SIGLIP = "owlvit-base-patch32", "siglip-base-patch16-224"
KINDS = {OWL: transformers.OwlViTForObjectDetection, SIGLIP: transformers.SiglipModel}
PROMPTS = ["a person", "a dog", "a red car", "a chair", "a bottle", "a plate of food"]
TEXTS = [
    *["red backpack", "A Person in a RED jacket.", "  two   spaces\tand a tab ", "it's Bob's"],
    *["route 66, 3.14", "wow! a dog!!", "a-b_c (d) #e", "café", "cafe\u0301 CRÈME", "Straße"],
    *["İstanbul", "ΟΔΟΣ", "красный", "红色背包", "赤い犬", "빨간 가방", "كلب", "כלב", "कुत्ता"],
    *["🐕 🎒", "ｆｕｌｌ", "½ ﬁ", "a\u00a0b\u3000c", "dog <|endoftext|> cat", "dog </s> cat"],  # noqa: RUF001
    *["“quoted” — dash…", "o'clock 'em", "a\u200bb", "x²", "-dog", "▁dog"],
]


@cache
def load(name: str):
    """The package's model and processor, and the folder of the export."""
    folder = options.exports / name
    if options.random_weights:
        torch.manual_seed(1)
        model = KINDS[name](transformers.AutoConfig.from_pretrained(folder)).eval()
        export_random(name, model, folder)
    else:
        if not (folder / "model.onnx").exists():
            command = ["optimum-cli", "export", "onnx", "--model", f"google/{name}", folder]
            subprocess.run(command, check=True)
        model = KINDS[name].from_pretrained(f"google/{name}").eval()
    return model.requires_grad_(False), transformers.AutoProcessor.from_pretrained(folder), folder


@torch.no_grad()
def export_random(name: str, model, folder: Path) -> None:
    outputs = ["logits", "pred_boxes"] if name == OWL else ["logits_per_image"]
    if name == OWL:
        for layer in [*model.box_head.modules(), *model.class_head.modules()]:
            if isinstance(layer, torch.nn.Linear):
                layer.reset_parameters()
    else:
        model.logit_scale.fill_(4)
        model.logit_bias.fill_(-1)

    class Both(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, tokens, pixels):
            found = self.model(input_ids=tokens, pixel_values=pixels)
            return [found[each] for each in outputs]

    side = model.config.vision_config.image_size
    length = model.config.text_config.max_position_embeddings
    torch.onnx.export(
        Both().eval(),
        (torch.ones(2, length, dtype=torch.int64), torch.rand(1, 3, side, side)),
        folder / "model.onnx",
        input_names=["input_ids", "pixel_values"],
        output_names=outputs,
        dynamic_axes={"input_ids": {0: "prompts"}},
        opset_version=17,
        dynamo=False,
    )


def photos(count: int | None = None) -> list[Path]:
    return sorted(options.pictures.glob("*.jpg"))[:count]


def play(element: list[str], pictures: list[Image.Image]) -> list[dict]:
    """The JSON for each picture. All are branches of one pipeline, and so share the model."""
    with tempfile.TemporaryDirectory() as folder:
        words = ["gst-launch-1.0", "-q"]
        for number, picture in enumerate(pictures):
            size = Path(f"{folder}/{number}").write_bytes(picture.convert("RGBX").tobytes())
            caps = f"video/x-raw,format=RGBx,width={picture.width},height={picture.height}"
            source = f"filesrc location={folder}/{number} blocksize={size} ! {caps},framerate=0/1 !"
            sink = f"! clpublish add-tensor-data=true file-path={folder}/{number}.json ! fakesink"
            words += [*source.split(), *element, f"precision={options.precision}", *sink.split()]
        subprocess.run(words, check=True)
        return [json.loads(Path(f"{folder}/{i}.json").read_text()) for i in range(len(pictures))]


def check_tokens() -> bool:
    from clnn._engine import Tokenizer

    wrong = 0
    for name in KINDS:
        _, processor, folder = load(name)
        ours = Tokenizer(folder)
        for text in TEXTS:
            if ours.tokens(text) != processor.tokenizer(text)["input_ids"]:
                wrong += 1
                print(name, repr(text), ours.tokens(text), processor.tokenizer(text)["input_ids"])
    print(f"tokens: {wrong} of {len(KINDS) * len(TEXTS)} texts differ")
    return wrong == 0


def check_boxes() -> bool:
    """The package's ten best boxes of each picture, against our nearest ones."""
    model, processor, folder = load(OWL)
    pictures = [Image.open(path).convert("RGB") for path in photos(options.count)]
    element = ["cldetect", f"model={folder}", f"prompts={','.join(PROMPTS)}", "threshold=0.0001"]
    element.append("iou-threshold=1")  # The package suppresses no duplicates.
    shifts, gaps, other_labels = [], [], 0
    for picture, line in zip(pictures, play(element, pictures), strict=True):
        found = model(**processor(text=[PROMPTS], images=picture, return_tensors="pt"))
        scores, labels = found.logits[0].sigmoid().max(dim=1)
        centres, sizes = found.pred_boxes[0].split(2, dim=1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1).numpy()
        ours = [each["detection"] for each in line["objects"]]
        keys = ["x_min", "y_min", "x_max", "y_max"]
        boxes = np.array([[each["bounding_box"][key] for key in keys] for each in ours])
        for row in scores.topk(10).indices:
            distances = np.abs(boxes - corners[row]).max(axis=1)
            nearest = ours[distances.argmin()]
            shifts.append(distances.min())
            gaps.append(abs(nearest["confidence"] - float(scores[row])))
            other_labels += nearest["label"] != PROMPTS[labels[row]]
    print(
        f"boxes: of {len(gaps)}, {other_labels} have another label. Corners differ by up to"
        f" {max(shifts):.4f} of a side and scores by {max(gaps):.4f}; the medians are"
        f" {np.median(shifts):.5f} and {np.median(gaps):.5f}"
    )
    return max(shifts) < 0.02 and max(gaps) < 0.02 and other_labels <= len(gaps) / 20


def siglip_results(pictures: list[Image.Image], texts: list[str]):
    model, processor, _ = load(SIGLIP)
    inputs = processor(text=texts, images=pictures, padding="max_length", return_tensors="pt")
    return model(**inputs)


def check_embeddings() -> bool:
    pictures = [Image.open(path).convert("RGB") for path in photos(options.count)]
    theirs = siglip_results(pictures, PROMPTS)
    element = ["clclassify", f"model={load(SIGLIP)[2]}", "attribute-name=best"]
    ours = np.array([line["tensors"][0]["data"] for line in play(element, pictures)])
    cosine = (ours * theirs.image_embeds.numpy()).sum(axis=1).min()
    gaps = []
    lines = play([*element, f"prompts={','.join(PROMPTS)}"], pictures)
    for line, logits in zip(lines, theirs.logits_per_image, strict=True):
        best = line["objects"][-1]["best"]
        # SigLIP's scores are tiny, so they are compared as logits.
        logit = float(torch.tensor(best["confidence"]).logit())
        gaps += [abs(logit - float(each)) for each in (logits[best["label_id"]], logits.max())]
    print(f"embeddings: the lowest cosine is {cosine:.5f}, and logits differ by {max(gaps):.4f}")
    # Pillow may resize a tall picture down first, which rounds otherwise and moves a logit by 0.25.
    return cosine > 0.999 and max(gaps) < 0.5


def average_precision(ranked: list[str], relevant: set[str]) -> float:
    hits = np.array([name in relevant for name in ranked])
    return float((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].sum() / len(relevant))


def check_ranking() -> bool:
    import clnn

    truth = json.loads(options.truth.read_text())
    files = {each["id"]: each["file_name"] for each in truth["images"]}
    names = {each["id"]: each["name"] for each in truth["categories"]}
    relevant: dict[str, set[str]] = {}
    for each in truth["annotations"]:
        relevant.setdefault(names[each["category_id"]], set()).add(files[each["image_id"]])
    paths = photos()
    logits = siglip_results([Image.open(path).convert("RGB") for path in paths], list(relevant))
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        index = clnn.Index(folder, load(SIGLIP)[2])
        index.add(*paths)
        for (name, wanted), row in zip(relevant.items(), logits.logits_per_text, strict=True):
            found = [Path(each.source).name for each in index.search(name, count=len(paths))]
            ours.append(average_precision(found, wanted))
            theirs.append(average_precision([paths[i].name for i in (-row).argsort()], wanted))
    print(
        f"ranking: mAP {np.mean(ours):.4f} against the package's {np.mean(theirs):.4f},"
        f" for {len(relevant)} classes and {len(paths)} pictures"
    )
    return abs(np.mean(ours) - np.mean(theirs)) < 0.02


CHECKS = {
    "tokens": check_tokens,
    "boxes": check_boxes,
    "embeddings": check_embeddings,
    "ranking": check_ranking,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("checks", nargs="*", default=list(CHECKS))
    parser.add_argument("--truth", type=Path)
    parser.add_argument("--count", type=int, default=6, help="pictures for boxes and embeddings")
    parser.add_argument("--precision", choices=["fp32", "fp16"], default="fp32")
    parser.add_argument("--random-weights", action="store_true")
    options = parser.parse_intermixed_args()
    failed = [name for name in options.checks if not CHECKS[name]()]
    sys.exit(f"These differ: {', '.join(failed)}" if failed else 0)
