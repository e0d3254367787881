"""Tiny models that take words. The words red, green and blue stand for those colours."""

import json
from pathlib import Path

import numpy as np
from samples import save_model

COLORS = ["red", "green", "blue"]
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
LETTERS = [chr(each) for each in [*PRINTABLE, *range(256, 256 + 256 - len(PRINTABLE))]]

TEXT_TOWER = """
    rows = Gather(table, input_ids)
    one = Constant<value=int64[1] {1}>()
    summed = ReduceSum<keepdims=0>(rows, one)
    text_length = ReduceL2<axes=[1]>(summed)
    text_embeds = Div(summed, text_length)
"""
IMAGE_TOWER = """
    means = GlobalAveragePool(pixel_values)
    flat = Flatten(means)
    image_length = ReduceL2<axes=[1]>(flat)
    image_embeds = Div(flat, image_length)
"""


def save_tokenizer(folder: Path) -> dict[str, int]:
    """CLIP's form, in which each colour is one token and other words are spelt out."""
    merges = []
    for word in sorted(COLORS):  # Or the merge of r and e would split green.
        pieces = [*word[:-1], word[-1] + "</w>"]
        merges += [["".join(pieces[:end]), pieces[end]] for end in range(1, len(word))]
    pieces = [*LETTERS, *(each + "</w>" for each in LETTERS), *map("".join, merges)]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    vocabulary |= {"<|startoftext|>": len(pieces), "<|endoftext|>": len(pieces) + 1}
    folder.mkdir(parents=True, exist_ok=True)
    model = {"vocab": vocabulary, "merges": merges}
    (folder / "tokenizer.json").write_text(json.dumps({"model": model}))
    settings = {"tokenizer_class": "CLIPTokenizer", "model_max_length": 16, "pad_token": "!"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return vocabulary


def table_for(folder: Path) -> np.ndarray:
    vocabulary = save_tokenizer(folder)
    table = np.zeros((len(vocabulary), 3))
    table[[vocabulary[word + "</w>"] for word in COLORS]] = np.eye(3)
    table[vocabulary["<|endoftext|>"]] = -0.01
    return table


def save_unit_recipe(folder: Path, model_type: str, side: int) -> None:
    (folder / "config.json").write_text(json.dumps({"model_type": model_type}))
    recipe = {"size": {"height": side, "width": side}}
    (folder / "preprocessor_config.json").write_text(json.dumps(recipe))


def save_matcher(folder: Path, bias: float = -5, table: np.ndarray | None = None) -> Path:
    """As Optimum exports SigLIP, or without a bias CLIP: both towers in one file."""
    save_model(
        folder / "model.onnx",
        f"""matcher (int64[N,L] input_ids, float[B,C,H,W] pixel_values)
            => (float[B,N] logits_per_image, float[N,3] text_embeds, float[B,3] image_embeds) {{
            {TEXT_TOWER} {IMAGE_TOWER}
            turned = Transpose(image_embeds)
            cosines = MatMul(text_embeds, turned)
            scaled = Mul(cosines, scale)
            logits_per_text = Add(scaled, bias)
            logits_per_image = Transpose(logits_per_text)
        }}""",
        table=table_for(folder) if table is None else table,
        scale=np.array(8),
        bias=np.array(bias),
    )
    save_unit_recipe(folder, "siglip" if bias else "clip", 32)
    return folder


def save_two_towers(folder: Path) -> Path:
    """As Transformers.js has CLIP."""
    table = table_for(folder)
    (folder / "onnx").mkdir()
    text = f"text (int64[N,L] input_ids) => (float[N,3] text_embeds) {{ {TEXT_TOWER} }}"
    image = f"image (float[B,3,H,W] pixel_values) => (float[B,3] image_embeds) {{ {IMAGE_TOWER} }}"
    save_model(folder / "onnx/text_model.onnx", text, table=table)
    save_model(folder / "onnx/vision_model.onnx", image)
    save_unit_recipe(folder, "clip", 32)
    return folder


def cell_boxes() -> np.ndarray:
    """The centres and sizes of 4 x 4 cells, as fractions."""
    columns, rows = np.meshgrid(*[np.arange(0.125, 1, 0.25)] * 2)
    return np.stack([columns.ravel(), rows.ravel(), *np.full((2, 16), 0.25)], axis=1)[None]


def save_owl(folder: Path) -> Path:
    """As Optimum exports OWL-ViT: the picture's batch shapes the queries, and tokens mask them."""
    save_model(
        folder / "model.onnx",
        f"""owl (int64[N,L] input_ids, float[B,C,H,W] pixel_values, int64[N,L] attention_mask)
            => (float[B,16,N] logits, float[B,16,4] pred_boxes, float[N,3] text_embeds) {{
            {TEXT_TOWER}
            zero = Constant<value=int64 {{0}}>()
            start = Constant<value=int64[1] {{0}}>()
            rest = Constant<value=int64[2] {{-1,3}}>()
            cells = Constant<value=int64[3] {{0,3,16}}>()
            means = AveragePool<kernel_shape=[32,32], strides=[32,32]>(pixel_values)
            columns = Reshape(means, cells)
            patches = Transpose<perm=[0,2,1]>(columns)
            shape = Shape(patches)
            batch = Slice(shape, start, one)
            query_shape = Concat<axis=0>(batch, rest)
            queries = Reshape(text_embeds, query_shape)
            products = Einsum<equation="...pd,...qd->...pq">(patches, queries)
            shifted = Add(products, shift)
            scaled = Mul(shifted, scale)
            first_tokens = Gather<axis=1>(input_ids, zero)
            is_used = Greater(first_tokens, zero)
            logits = Where(is_used, scaled, lowest)
            brightness = ReduceMean<axes=[2]>(patches)
            nothing = Mul(brightness, naught)
            pred_boxes = Add(nothing, boxes)
        }}""",
        table=table_for(folder),
        shift=np.array(-0.6),
        scale=np.array(8),
        lowest=np.array(-1e30),
        naught=np.array(0),
        boxes=cell_boxes(),
    )
    save_unit_recipe(folder, "owlvit", 128)
    return folder


def save_yolo_world(path: Path, joined: bool) -> Path:
    """With Ultralytics' one matrix, or else with scores and corners apart."""
    centres, sizes = np.split(128 * cell_boxes(), 2, axis=2)
    outputs, end = "float[1,16,N] scores, float[1,16,4] boxes", "boxes = Identity(corners)"
    if joined:
        outputs = "float[1,M,16] output0"
        end = "rows = Concat<axis=2>(centred, scores)  output0 = Transpose<perm=[0,2,1]>(rows)"
    return save_model(
        path,
        f"""world (float[1,N,3] txt_feats, float[1,3,128,128] images) => ({outputs}) {{
            mixed = Conv(images, same)
            means = Conv<strides=[32,32]>(mixed, pool)
            cells = Constant<value=int64[3] {{1,3,16}}>()
            columns = Reshape(means, cells)
            products = Einsum<equation="bdp,bqd->bpq">(columns, txt_feats)
            shifted = Add(products, shift)
            logits = Mul(shifted, scale)
            scores = Sigmoid(logits)
            {end}
        }}""",
        same=np.eye(3).reshape(3, 3, 1, 1),
        pool=np.eye(3).reshape(3, 3, 1, 1) * np.ones((32, 32)) / 1024,
        shift=np.array(-0.6),
        scale=np.array(8),
        centred=128 * cell_boxes(),
        corners=np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=2),
    )


def squares() -> np.ndarray:
    """Red in the cell at 32,64, and blue in that at 96,0."""
    picture = np.zeros((128, 128, 3), np.uint8)
    picture[64:96, 32:64, 0] = picture[:32, 96:, 2] = 255
    return picture


def plain(color: str, side: int = 64) -> np.ndarray:
    return np.full((side, side, 3), 255 * np.eye(3)[COLORS.index(color)], np.uint8)
