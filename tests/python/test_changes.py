"""What a function among the stages does to the results that a frame has already."""

from dataclasses import replace

import numpy as np
import pytest
from samples import red_square

import clnn

LEFT, RIGHT = clnn.Box(0, 0, 40, 40), clnn.Box(60, 0, 40, 40)


def find_two(frame):
    frame.attributes["light"] = clnn.Attribute("day", label_id=0)
    frame.tensors["depth"] = np.zeros(2)
    yield clnn.Object(
        "cat",
        LEFT,
        0.5,
        label_id=15,
        track_id=7,
        mask=clnn.Mask(LEFT, np.ones((2, 2))),
        keypoints=[clnn.Keypoint("nose", 5, 5, 1)],
        attributes={"fur": clnn.Attribute("grey", label_id=1), "age": clnn.Attribute("old")},
    )
    yield clnn.Object("boat", RIGHT, rotated_box=clnn.RotatedBox(80, 20, 20, 10, 0.5))


def after(*functions):
    [frame] = clnn.Pipeline(red_square(), find_two, *functions, "videoconvert")
    return frame


def test_a_changed_label_or_box_takes_effect_and_the_rest_stays():
    def change(frame):
        cat, boat = frame.objects
        cat.label = "dog"
        return [replace(boat, box=LEFT, confidence=0.25)]

    before, frame = after(), after(change)
    dog, boat = frame.objects
    assert (dog.label, dog.label_id, dog.track_id, dog.box) == ("dog", None, 7, LEFT)
    assert (dog.attributes, dog.keypoints) == (before.objects[0].attributes, [("nose", 5, 5, 1)])
    assert dog.mask.cells.all()
    assert (boat.box, boat.rotated_box, boat.confidence) == (LEFT, None, 0.25)
    assert (frame.attributes, list(frame.tensors)) == (before.attributes, ["depth"])


def test_changes_in_place_take_effect():
    def change(frame):
        cat = frame.objects[0]
        cat.attributes["fur"].label = "black"
        del cat.attributes["age"], frame.attributes["light"]
        cat.keypoints.clear()
        cat.track_id = None
        frame.tensors["depth"][1] = 4

    def change_mask(frame):
        frame.objects[0].mask.cells[0] = 0

    frame = after(change, change_mask)
    cat = frame.objects[0]
    assert {name: each.label for name, each in cat.attributes.items()} == {"fur": "black"}
    assert (cat.keypoints, cat.track_id, frame.attributes) == ([], None, {})
    assert cat.mask.cells.tolist() == [[0, 0], [1, 1]]
    assert frame.tensors["depth"].tolist() == [0, 4]


@pytest.mark.parametrize(
    ("change", "labels"),
    [
        (lambda objects: objects.clear(), []),
        (lambda objects: objects.remove(objects[0]), ["boat"]),
        (lambda objects: objects.reverse(), ["boat", "cat"]),
        (lambda objects: objects.insert(0, clnn.Object("ox", LEFT)), ["ox", "cat", "boat"]),
        (lambda objects: objects, ["cat", "boat"]),
    ],
)
def test_the_list_of_objects_can_be_changed(change, labels):
    assert [each.label for each in after(lambda frame: change(frame.objects)).objects] == labels


def test_children_keep_their_parent_or_outlive_it():
    def add_parts(frame):
        return [clnn.Object("part", each.box, parent_id=each.region_id) for each in frame.objects]

    def remove_cat(frame):
        del frame.objects[0]

    objects = after(add_parts, remove_cat).objects
    labels = {each.region_id: each.label for each in objects}
    assert {(each.label, labels.get(each.parent_id)) for each in objects} == {
        ("boat", None),
        ("part", None),
        ("part", "boat"),
    }


def test_later_elements_take_a_label_that_the_model_lacks(model):
    def rename(frame):
        for found in frame.objects if frame.number > 0 else []:
            found.label = "face"

    detector = clnn.element("cldetect", model=model)
    zones = [{"id": "all", "center": [64, 64], "radius": 90}]
    counter = clnn.element("clzones", zones=zones, object_class="face")
    frames = clnn.Pipeline(red_square(2), detector, rename, counter)
    assert [frame.zones["all"].inside for frame in frames] == [0, 1]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda frame: frame.objects[:1], "assign those that stay"),
        (lambda frame: frame.objects[0], "not this Object"),
        (lambda frame: frame, "not this Frame"),
        (lambda frame: [LEFT], "list of Box"),
        (lambda frame: [replace(frame.objects[0], label=each) for each in "ab"], "Two objects"),
        (lambda frame: [replace(frame.objects[0], parent_id=0)], "own ancestor"),
        (lambda frame: [replace(frame.objects[0], parent_id=9)], "no region 9"),
        (lambda frame: frame.objects[0].zones.append("hall"), "cannot change Object.zones"),
        (lambda frame: setattr(frame, "width", 9), "cannot change Frame.width"),
        (lambda frame: frame.attributes.update(a="text"), "must be a clnn.Attribute"),
    ],
)
def test_what_cannot_take_effect_is_refused(function, cause):
    with pytest.raises(clnn.Error, match=cause):
        after(function)
