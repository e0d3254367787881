"""Models whose classes are the user's words."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
from PIL import Image
from prompt_samples import (
    COLORS,
    plain,
    save_matcher,
    save_owl,
    save_tokenizer,
    save_two_towers,
    save_yolo_world,
    squares,
)
from samples import read_lines, save_model
from tool_rig import run_tool

import clnn
from clnn._engine import Tokenizer


@pytest.fixture(scope="module")
def owl(tmp_path_factory) -> Path:
    return save_owl(tmp_path_factory.mktemp("owl"))


def found(result) -> list[tuple]:
    return sorted((each.label, round(each.box.x), round(each.box.y)) for each in result.objects)


def sigmoid(x: float) -> float:
    return 1 / (1 + np.exp(-x))


def test_a_detector_finds_what_it_is_told_to(owl):
    model = clnn.Model(owl, prompts=["Blue", "green", "a red"])
    result = model(squares())
    assert found(result) == [("Blue", 96, 0), ("a red", 32, 64)]
    assert result.objects[0].confidence == pytest.approx(sigmoid(8 * 0.4), abs=0.005)
    model.prompts = ["red"]
    assert [(each.label, each.label_id) for each in model(squares()).objects] == [("red", 0)]


@pytest.mark.parametrize("joined", [True, False])
def test_yolo_world_takes_its_words_from_another_file(tmp_path, joined):
    path = save_yolo_world(tmp_path / "world.onnx", joined)
    with pytest.raises(clnn.Error, match="text-model"):
        clnn.Model(path, prompts=["red"])
    model = clnn.Model(path, prompts=COLORS, text_model=save_two_towers(tmp_path / "clip"))
    assert model.preset == "yolo-world"
    assert found(model(squares())) == [("blue", 96, 0), ("red", 32, 64)]


def test_streams_with_different_words_share_a_batch(owl):
    models = {color: clnn.Model(owl, prompts=[color], batch_size=4) for color in ("red", "blue")}
    jobs = [(color, models[color].submit(squares())) for _ in range(20) for color in models]
    places = {"red": (32, 64), "blue": (96, 0)}
    assert all(found(job.result()) == [(color, *places[color])] for color, job in jobs)


def test_words_change_while_playing_and_no_frame_is_lost(owl):
    detector = clnn.element("cldetect", model=owl, prompts="red")
    labels = []

    def frames():
        while labels[-3:] != ["blue"] * 3:
            assert len(labels) < 5000
            yield squares()

    for frame in clnn.Pipeline(frames(), detector):
        assert frame.number == len(labels)
        labels += [each.label for each in frame.objects]
        if frame.number == 3:
            detector.set_property("prompts", "a prompt that is far too long for it")
        if frame.number == 50:
            detector.set_property("prompts", "green,blue")
    change = labels.index("blue")
    assert change > 50
    assert labels == ["red"] * change + ["blue"] * (len(labels) - change)


def test_siglip_scores_each_prompt_by_itself(tmp_path):
    model = clnn.Model(save_matcher(tmp_path), prompts=["red", "blue"], top_k=2)
    best, second = model(plain("blue")).attributes.values()
    assert (best.label, second.label) == ("blue", "red")
    assert best.confidence == pytest.approx(sigmoid(8 - 5), abs=1e-3)
    assert second.confidence == pytest.approx(sigmoid(-0.08 - 5), abs=1e-3)


@pytest.mark.parametrize("save", [lambda folder: save_matcher(folder, bias=0), save_two_towers])
def test_clip_ranks_its_prompts(tmp_path, save):
    model = clnn.Model(save(tmp_path), prompts=COLORS, top_k=3)
    attributes = list(model(plain("green")).attributes.values())
    assert attributes[0].label == "green"
    assert sum(each.confidence for each in attributes) == pytest.approx(1)
    with pytest.raises(clnn.Error, match="only ranks"):
        model.prompts = ["green"]
    assert model(plain("red")).attributes["class"].label == "red"


def test_objects_are_classified_by_words(tmp_path, model):
    classifier = clnn.element(
        "clclassify",
        model=save_matcher(tmp_path),
        prompts=["red, mostly", "blue"],
        inference_region="roi-list",
        attribute_name="kind",
    )
    (frame,) = clnn.Pipeline([squares()], clnn.element("cldetect", model=model), classifier)
    kinds = {each.label: each.attributes["kind"].label for each in frame.objects}
    assert kinds == {"red": "red, mostly", "blue": "blue"}


def test_pictures_are_resized_as_pillow_does(tmp_path):
    path = save_model(
        tmp_path / "pixels.onnx",
        "pixels (float[1,3,24,24] x) => (float[1,1728] image_embeds) { image_embeds = Flatten(x) }",
    )
    model = clnn.Model(path, preset="siglip")
    random = np.random.default_rng(1)
    # When it enlarges, the outermost pixels are repeated and not extrapolated.
    for shape, inner in [((131, 217, 3), slice(None)), ((17, 11, 3), slice(1, -1))]:
        picture = random.integers(60, 200, shape, np.uint8)
        resized = np.asarray(Image.fromarray(picture).resize((24, 24), Image.BICUBIC))
        expected = (resized / 127.5 - 1).transpose(2, 0, 1)[:, inner, inner]
        embedding = model(picture).attributes["embedding"].embedding
        ours = embedding.reshape(3, 24, 24)[:, inner, inner]
        ours = ours * np.linalg.norm(expected) / np.linalg.norm(ours)
        assert np.abs(ours - expected).max() < 1.5 / 127.5


def test_byte_pairs_take_any_script(tmp_path):
    vocabulary = save_tokenizer(tmp_path)
    pieces = {number: piece for piece, number in vocabulary.items()}
    tokenizer = Tokenizer(tmp_path / "model.onnx")

    def spelt(text: str) -> str:
        return " ".join(pieces[each] for each in tokenizer.tokens(text)[1:-1])

    assert spelt("  RED\u00a0ox's 42!") == "red</w> o x</w> ' s</w> 4</w> 2</w> !"
    assert spelt("E\u0301") == spelt("é") == "Ã ©</w>"
    assert spelt("犬") == "ç Ĭ ¬</w>"


def test_sentence_pieces_come_from_the_models_own_file(tmp_path):
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["a red dog", "the blue one", "green собака", "<unk> unk"] * 9),
        model_writer=trained,
        model_type="word",
        vocab_size=10,
        hard_vocab_limit=False,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
    )
    (tmp_path / "spiece.model").write_bytes(trained.getvalue())
    reference = sentencepiece.SentencePieceProcessor(model_proto=trained.getvalue())
    tokens = Tokenizer(tmp_path / "model.onnx").tokens("A red, СОБАКА!")
    assert tokens == [*reference.encode("a red собака"), 1]
    table = np.zeros((16, 3))
    table[[reference.encode(color)[0] for color in COLORS]] = np.eye(3)
    model = clnn.Model(save_matcher(tmp_path, table=table), prompts=["Red.", "blue"])
    assert model(plain("red")).attributes["class"].label == "Red."


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Set prompts"),
        ({"prompts": ["red", "one two three four five"]}, "too long: it has 20 tokens"),
        ({"prompts": ["red", " "]}, "has no words"),
        ({"prompts": ["red"] * 129}, "takes 128"),
        ({"prompts": "red"}, "list of texts"),
        ({"prompts": ["red"], "labels": ["rot"]}, "Leave labels out"),
        ({"prompts": ["red"], "classes": ["blue"]}, "no label"),
    ],
)
def test_mistakes_are_named(owl, options, cause):
    with pytest.raises(clnn.Error, match=cause):
        clnn.Model(owl, **options)


def test_an_ordinary_detector_refuses_prompts(model):
    with pytest.raises(clnn.Error, match="takes no prompts"):
        clnn.Model(model, prompts=["red"])


def test_the_tool_takes_prompts_and_a_bare_file(tmp_path):
    folder = save_owl(tmp_path / "owl")
    (folder / "config.json").unlink()
    Image.fromarray(squares()).save(tmp_path / "a.png")
    done = run_tool(tmp_path, "detect", "-m", folder / "model.onnx", "--prompts", "blue", "a.png")
    assert done.returncode == 0, done.stderr
    (line,) = read_lines(tmp_path / "clnn-output/a.jsonl")
    assert [each["roi_type"] for each in line["objects"]] == ["blue"]
    report = json.loads(run_tool(tmp_path, "inspect", folder, "--json").stdout)
    assert report["family"]["preset"] == "owl-vit"
