"""Depth and mattes, as Python gets them."""

import numpy as np
import pytest
from samples import red_square, save_model

import clnn


def test_a_map_has_values_for_the_frame_and_for_an_object(tmp_path):
    model = save_model(
        tmp_path / "red.onnx",
        """red (float[1,3,16,16] picture, float[1] gain) => (float[1,1,16,16] map) {
            red = Conv(picture, first)
            map = Mul(red, gain)
        }""",
        first=np.eye(3)[0].reshape(1, 3, 1, 1),
    )
    plain = {"model": model, "mean": 0, "std": 255}
    [frame] = clnn.Pipeline(
        red_square(),
        clnn.element("clmap", preset="midas", inputs={"gain": 8}, **plain),
        lambda frame: [clnn.Object("spot", clnn.Box(32, 64, 32, 32))],
        clnn.element("clmap", preset="modnet", inputs="gain=0.5", object_class="spot", **plain),
    )
    [depth], [matte] = frame.maps, frame.objects[0].maps
    assert (depth.kind, matte.kind) == ("depth", "matte")
    assert depth.on(frame)[[80, 10], [48, 10]] == pytest.approx([8, 0], abs=0.01)
    assert matte.on(frame)[[80, 10], [48, 10]] == pytest.approx([0.5, 0], abs=0.01)
