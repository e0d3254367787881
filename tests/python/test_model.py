"""Model and Network, which need no GStreamer, and arrays as a Pipeline's source."""

import subprocess
import sys
import threading
import types
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import CELL, SIDE, save_color_model, save_model

import clnn
from clnn.pictures import as_picture

RED_CELL = pytest.approx((32, 64, CELL, CELL), abs=0.1)


def painted(column=1, width=CELL):
    picture = np.zeros((SIDE, SIDE, 3), np.uint8)
    picture[64:96, column * CELL : column * CELL + width, 0] = 255
    return picture


@pytest.fixture(scope="module")
def detector(model):
    return clnn.Model(model)


def test_gives_objects_with_masks(detector):
    picture = painted(width=16)
    result = detector(picture)
    (found,) = result.objects
    assert (found.label, found.box) == ("red", RED_CELL)
    assert (found.mask.on(result) != (picture[..., 0] > 0)).sum() <= 2 * CELL


@pytest.mark.parametrize(
    "view",
    [
        np.asfortranarray,
        lambda rgb: rgb[::-1].copy()[::-1],
        lambda rgb: rgb[..., ::-1].copy()[..., ::-1],
        lambda rgb: rgb.transpose(2, 0, 1).copy().transpose(1, 2, 0),
        lambda rgb: rgb.repeat(2, axis=1)[:, ::2],
        lambda rgb: np.pad(rgb, ((3, 0), (5, 2), (0, 1)))[3:, 5:-2],
    ],
)
def test_takes_any_strides(detector, view):
    assert [(o.label, o.box) for o in detector(view(painted())).objects] == [("red", RED_CELL)]


def test_takes_bgr_and_a_region(detector):
    assert detector(painted(), bgr=True).objects[0].label == "blue"
    wide = np.hstack([painted(3), painted(1)])
    (found,) = detector(wide, region=(SIDE, 0, SIDE, SIDE)).objects
    assert found.box.x == pytest.approx(SIDE + CELL, abs=0.1)


def test_takes_pillows_palette_and_16_bit_images():
    image = Image.fromarray(painted())
    np.testing.assert_array_equal(as_picture(image.convert("P")), painted())
    deep = Image.fromarray(np.full((2, 2), 0x4000, np.uint16))
    assert (as_picture(deep) == 0x40).all()
    with pytest.raises(clnn.Error, match="float32"):
        as_picture(image.convert("F"))


def test_batches_and_futures_keep_each_pictures_result(detector):
    def reused_array():
        array = painted()
        for column in range(4):
            array[:] = painted(column)
            yield array

    futures = [detector.submit(painted(column)) for column in range(4)]
    for results in (detector.batch(reused_array()), [each.result() for each in futures]):
        assert [round(each.objects[0].box.x) for each in results] == [0, 32, 64, 96]
    assert detector.batch([]) == []


def test_a_call_releases_the_gil(detector):
    pictures = [painted()] * 200
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # The other thread then runs only if this one lets go.
    try:
        go.set()
        detector.batch(pictures)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (None, "not None"),
        ("photo.jpg", "Read the file first"),
        (painted() / 255, "not float64"),
        (painted().transpose(2, 0, 1), "transpose"),
        (painted()[:0], "channels"),
    ],
)
def test_a_wrong_picture_is_refused(detector, picture, cause):
    with pytest.raises(clnn.Error, match=cause):
        detector(picture)


def test_wrong_options_are_refused(model):
    for path, options, cause in [
        ("models/missing.onnx", {}, "missing.onnx"),
        (model, {"classes": ["gren"]}, "green"),
        (model, {"precision": "int4"}, "precision"),
        (model, {"threshold": 50}, "threshold"),
    ]:
        with pytest.raises(clnn.Error, match=cause):
            clnn.Model(path, **options)


def test_gives_classes_class_maps_and_raw_tensors(tmp_path, model):
    green = np.full((20, 20, 3), (0, 255, 0), np.uint8)
    classifier = clnn.Model(save_color_model(tmp_path / "whole.onnx"))
    assert classifier(green).attributes["class"].label == "green"
    result = clnn.Model(save_color_model(tmp_path / "each.onnx", each_pixel=True))(green)
    assert (result.segmentations[0].classes.on(result) == 1).all()
    assert clnn.Model(model, raw=True)(painted()).tensors["rows"].shape == (1, 39, 16)


def test_a_network_follows_its_inputs_shapes(tmp_path):
    graph = "g (float[N,2] a, int64[2] b) => (float[N,2] y) { c = Cast<to=1>(b) y = Add(a, c) }"
    network = clnn.Network(save_model(tmp_path / "sum.onnx", graph))
    for rows in (1, 3):
        a = np.arange(2.0 * rows).reshape(rows, 2)
        np.testing.assert_array_equal(network({"b": [10, 20], "a": a})["y"], a + np.array([10, 20]))
    with pytest.raises(clnn.Error, match="inputs are"):
        network(a)
    with pytest.raises(clnn.Error, match='"a"'):
        network({"b": [10, 20], "a": np.zeros((2, 5))})


def test_a_hub_name_goes_to_the_hubs_client(tmp_path, model, monkeypatch):
    (tmp_path / "model.onnx").write_bytes(model.read_bytes())

    def snapshot_download(name, revision, allow_patterns):
        if (name, revision) != ("owner/tiny", "v2"):
            raise OSError("Repository Not Found")
        return tmp_path

    client = types.SimpleNamespace(snapshot_download=snapshot_download)
    monkeypatch.setitem(sys.modules, "huggingface_hub", client)
    assert clnn.Model("owner/tiny", revision="v2")(painted()).objects[0].label == "red"
    with pytest.raises(clnn.Error, match="Not Found"):
        clnn.Model("owner/other")


def test_a_model_loads_no_gstreamer(model):
    program = (
        "import sys, numpy, clnn; clnn.Model(sys.argv[1])(numpy.zeros((9, 9), 'uint8'));"
        "assert 'gi' not in sys.modules and 'libgst' not in open('/proc/self/maps').read()"
    )
    subprocess.run([sys.executable, "-c", program, model], check=True, cwd=Path(model).parent)


def test_a_pipeline_takes_arrays_of_changing_sizes(model):
    pictures = (painted(0), painted(1), painted(2).repeat(2, axis=0).repeat(2, axis=1)[:, :-1])
    frames = list(
        clnn.Pipeline(clnn.Arrays(iter(pictures), fps=10), clnn.element("cldetect", model=model))
    )
    assert [frame.timestamp_ns for frame in frames] == [0, 100_000_000, 200_000_000]
    assert [frame.objects[0].box.x for frame in frames] == pytest.approx([0, 32, 128], abs=1.5)
    np.testing.assert_array_equal(frames[2].pixels(), pictures[2])


def test_a_pipeline_takes_a_bare_iterable_and_raises_its_error(model):
    def pictures():
        yield painted()
        raise KeyError("the camera's driver")

    labels = []
    with pytest.raises(KeyError):
        for frame in clnn.Pipeline(pictures(), clnn.element("cldetect", model=model)):
            labels += [found.label for found in frame.objects]
    assert labels == ["red"]
