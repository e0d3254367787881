"""clnn eval and clnn fit, and a model that is a folder from Hugging Face."""

import json
import os
import subprocess

import numpy as np
import pytest
from samples import save_model

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}


def save_photo(path, cells):
    """Black, but for cells of 32 pixels at these corners."""
    pixels = np.zeros((128, 128, 3), np.uint8)
    for (x, y), colour in cells.items():
        pixels[y : y + 32, x : x + 32] = COLOURS[colour]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"P6 128 128 255\n" + pixels.tobytes())


@pytest.fixture
def tool(tmp_path):
    def run(*arguments, fails=False):
        command = [os.environ["CLNN_TOOL"], "--json", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert (done.returncode != 0) == fails, done.stderr
        return done.stderr if fails else json.loads(done.stdout)

    return run


@pytest.fixture
def bgr_classifier(tmp_path):
    """It was made for blue first, and says nothing of that. Beside it are folders of classes."""
    for colour in COLOURS:
        save_photo(tmp_path / "classes" / colour / "a.ppm", {(32, 32): colour, (64, 64): colour})
    (tmp_path / "folder/onnx").mkdir(parents=True)
    return save_model(
        tmp_path / "folder/onnx/model.onnx",
        """colours (float[1,3,16,16] picture) => (float[1,3,1,1] logits) {
            means = GlobalAveragePool(picture)
            logits = Conv(means, swap)
        }""",
        swap=20 * np.eye(3)[::-1].reshape(3, 3, 1, 1),
    )


def test_eval_gives_cocos_average_precision(tmp_path, tool, model):
    save_photo(tmp_path / "a.ppm", {(0, 0): "red", (64, 64): "green", (96, 96): "green"})
    boxes = [(5, [0, 0, 32, 32], 0), (5, [32, 96, 32, 32], 0)]  # One is found, and one is not.
    boxes += [(2, [64, 64, 32, 25], 0), (2, [96, 90, 32, 38], 1)]  # An IoU of 0.78, and a crowd.
    truth = {
        "images": [{"id": 7, "file_name": "a.ppm", "width": 128, "height": 128}],
        "categories": [{"id": 5, "name": "Red"}, {"id": 2, "name": "green"}],
        "annotations": [
            {"image_id": 7, "category_id": kind, "bbox": box, "iscrowd": crowd}
            for kind, box, crowd in boxes
        ],
    }
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    options = ["--truth", "truth.json", "--images", ".", "--threshold", "0.5"]
    report = tool("eval", model, *options, "--results", "found.json")
    assert report["classes"] == pytest.approx({"Red": 51 / 101, "green": 0.6})
    assert report["map50"] == pytest.approx((51 / 101 + 1) / 2)
    found = json.loads((tmp_path / "found.json").read_text())
    assert sorted((each["image_id"], each["category_id"]) for each in found)[-1] == (7, 5)

    assert "replace the truth" in tool(
        "eval", model, *options, "--results", "truth.json", fails=True
    )
    (tmp_path / "a.ppm").unlink()
    assert "a.ppm, which is missing" in tool("eval", model, *options, fails=True)


def test_fit_finds_the_colour_order_and_saves_it(tmp_path, tool, bgr_classifier):
    assert "clnn fit" in tool("eval", bgr_classifier, "--images", "classes", fails=True)
    report = tool("fit", bgr_classifier, "--images", "classes")
    assert "color-order=bgr" in report["recipes"][0]["properties"]
    assert report["recipes"][-1]["score"] == pytest.approx(1 / 3)
    assert (tmp_path / report["sheet"]).read_bytes().startswith(b"\x89PNG")
    assert tool("eval", bgr_classifier, "--images", "classes")["top1"] == pytest.approx(1)
    assert tool("inspect", bgr_classifier)["family"]["recipe-is"].startswith("stated")


def test_fit_saves_nothing_on_photos_that_tell_nothing(tmp_path, tool, model):
    save_photo(tmp_path / "black.ppm", {})
    own = tmp_path / "own.onnx"
    own.write_bytes(model.read_bytes())
    assert "saved" not in tool("fit", own, "black.ppm")
    assert not own.with_suffix(".clnn.json").exists()


def test_a_hugging_face_folder_states_labels_and_pixels(tmp_path, tool, bgr_classifier):
    config = {
        "architectures": ["MobileViTForImageClassification"],
        "id2label": {"2": "blue, navy", "0": "red", "1": "green"},
    }
    processor = {
        "do_flip_channel_order": True,
        "do_center_crop": True,
        "crop_size": {"height": 16, "width": 16},
        "size": {"shortest_edge": 20},
        "image_mean": [0.2, 0.2, 0.4],
        "image_std": [0.5, 0.5, 0.5],
        "resample": None,
    }
    (tmp_path / "folder/config.json").write_text(json.dumps(config))
    (tmp_path / "folder/preprocessor_config.json").write_text(json.dumps(processor))
    for model in ["folder/", bgr_classifier]:
        family = tool("inspect", model)["family"]
        assert family["labels"] == ["red", "green", "blue, navy"]
        assert (family["color-order"], family["mean"]) == ("bgr", [102, 51, 51])
        assert family["resize"] == "crop"
    bgr_classifier.unlink()
    assert "optimum-cli" in tool("inspect", "folder", fails=True)
