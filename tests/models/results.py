"""What a model's outputs come to, and whether two runs come to the same."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pictures import Array

Outputs = list[Array]
# Ours, then the reference's.
Judge = Callable[[Outputs, Outputs], bool]
# Rows of left, top, right, bottom, score and class, for an input of this width and height.
Decoder = Callable[[Outputs, tuple[int, int]], Array]


def sigmoid(x: Array) -> Array:
    return (1 + np.tanh(x / 2)) / 2


def softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def same_class(ours: Outputs, reference: Outputs) -> bool:
    return bool(ours[0].argmax() == reference[0].argmax())


def same_embedding(ours: Outputs, reference: Outputs) -> bool:
    a, b = ours[0].ravel(), reference[0].ravel()
    return bool(a @ b >= 0.999 * np.linalg.norm(a) * np.linalg.norm(b))


def same_segments(ours: Outputs, reference: Outputs) -> bool:
    return bool((ours[0].argmax(-1) == reference[0].argmax(-1)).mean() >= 0.99)


def same_text_areas(ours: Outputs, reference: Outputs) -> bool:
    a, b = ours[0] > 0.3, reference[0] > 0.3
    return bool((a & b).sum() >= 0.98 * (a | b).sum() > 0)


def same_text(ours: Outputs, reference: Outputs) -> bool:
    def letters(outputs: Outputs) -> list[int]:
        steps = outputs[0][0].argmax(-1)
        return steps[(steps != 0) & (np.diff(steps, prepend=0) != 0)].tolist()

    return letters(ours) == letters(reference)


def same_joints(ours: Outputs, reference: Outputs) -> bool:
    """Each confident joint lies within 3 pixels."""

    def joints(outputs: Outputs) -> tuple[Array, Array]:
        heat, offsets = outputs[2][0], outputs[7][0]
        rows, columns = np.unravel_index(heat.reshape(-1, 17).argmax(0), heat.shape[:2])
        joint = np.arange(17)
        y = 16 * rows + offsets[rows, columns, joint]
        x = 16 * columns + offsets[rows, columns, joint + 17]
        return np.stack([x, y], 1), heat[rows, columns, joint] > 0

    places, confident = joints(reference)
    return bool((np.abs(joints(ours)[0] - places)[confident] <= 3).all())


def overlaps(box: Array, others: Array) -> Array:
    sides = np.minimum(box[2:4], others[:, 2:4]) - np.maximum(box[:2], others[:, :2])
    common = sides.clip(0).prod(1)
    areas = (box[2:4] - box[:2]).prod() + (others[:, 2:4] - others[:, :2]).prod(1)
    return common / np.maximum(areas - common, 1e-12)


def suppress(rows: Array, threshold: float, max_overlap: float) -> Array:
    rows = rows[rows[:, 4] >= threshold]
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    kept: list[Array] = []
    while len(rows) and len(kept) < 100:
        best, rows = rows[0], rows[1:]
        kept.append(best)
        rows = rows[(rows[:, 5] != best[5]) | (overlaps(best, rows) <= max_overlap)]
    return np.array(kept).reshape(-1, 6)


@dataclass(frozen=True)
class SameObjects:
    """Each run's objects are among the other's boxes, at IoU 0.9 and within 0.05 in score."""

    decode: Decoder
    size: tuple[int, int]
    threshold: float

    def __call__(self, ours: Outputs, reference: Outputs) -> bool:
        a, b = self.decode(ours, self.size), self.decode(reference, self.size)
        return self.finds(a, b) and self.finds(b, a)

    def finds(self, boxes: Array, other: Array) -> bool:
        return all(
            (
                (boxes[:, 5] == wanted[5])
                & (np.abs(boxes[:, 4] - wanted[4]) <= 0.05)
                & (overlaps(wanted, boxes) >= 0.9)
            ).any()
            for wanted in suppress(other, self.threshold, 0.5)
        )


def grid(size: tuple[int, int], strides: tuple[int, ...] = (8, 16, 32)) -> tuple[Array, Array]:
    """Each cell's column and row, and its stride."""
    cells = np.array(
        [(x, y, s) for s in strides for y in range(size[1] // s) for x in range(size[0] // s)]
    )
    return cells[:, :2], cells[:, 2:]


def candidates(centres: Array, sizes: Array, scores: Array) -> Array:
    return np.column_stack(
        [centres - sizes / 2, centres + sizes / 2, scores.max(1), scores.argmax(1)]
    )


def yolox(outputs: Outputs, size: tuple[int, int]) -> Array:
    rows, (cells, strides) = outputs[0][0], grid(size)
    return candidates(
        (cells + rows[:, :2]) * strides, np.exp(rows[:, 2:4]) * strides, rows[:, 4:5] * rows[:, 5:]
    )


def yolov8(outputs: Outputs, _size: tuple[int, int]) -> Array:
    rows = outputs[0][0].T
    return candidates(rows[:, :2], rows[:, 2:4], rows[:, 4:])


def nanodet(outputs: Outputs, size: tuple[int, int]) -> Array:
    cells, strides = grid(size)
    reach = softmax(np.concatenate(outputs[3:], 1).reshape(-1, 4, 8)) @ np.arange(8) * strides
    centres = (cells + 0.5) * strides + (reach[:, 2:] - reach[:, :2]) / 2
    return candidates(centres, reach[:, :2] + reach[:, 2:], np.concatenate(outputs[:3], 1)[0])


def fastestdet(outputs: Outputs, size: tuple[int, int]) -> Array:
    rows, (cells, strides) = outputs[0].reshape(85, -1).T, grid(size, (16,))
    centres = (cells + np.tanh(rows[:, 1:3])) * strides
    return candidates(
        centres, sigmoid(rows[:, 3:5]) * size, rows[:, :1] ** 0.6 * rows[:, 5:] ** 0.4
    )


def yunet(outputs: Outputs, size: tuple[int, int]) -> Array:
    face, thing, box = (np.concatenate(outputs[i : i + 3], 1)[0] for i in (0, 3, 6))
    cells, strides = grid(size)
    return candidates(
        (cells + box[:, :2]) * strides, np.exp(box[:, 2:]) * strides, np.sqrt(face * thing)
    )


def finished_boxes(outputs: Outputs, _size: tuple[int, int]) -> Array:
    labels, boxes, scores = (output[0] for output in outputs)
    return np.column_stack([boxes, scores, labels])


def detr(outputs: Outputs, size: tuple[int, int]) -> Array:
    logits, boxes = outputs[0][0], outputs[1][0]
    return candidates(boxes[:, :2] * size, boxes[:, 2:] * size, softmax(logits)[:, :-1])
