// Zones, lines and the ground on a picture. A layout's points are pixels or fractions of the stored
// frame, while the picture is shown upright.

import { svg } from "./dom.js";

const pair = (point) => (Array.isArray(point) ? point : [point.x, point.y]);

// The points that can be dragged.
export const pointsOf = (shape) => (shape.center ? [shape.center] : shape.points).map(pair);

export function setPoints(shape, points) {
  if (shape.center) shape.center = points[0];
  else shape.points = points;
}

export function shapesOf(layout) {
  return [
    ...layout.zones.map((shape) => ({ kind: "zone", shape })),
    ...layout.tripwires.map((shape) => ({ kind: "tripwire", shape })),
    ...(layout.ground ? [{ kind: "ground", shape: layout.ground }] : []),
  ];
}

function outlineOf(shape) {
  if (!shape.center) return pointsOf(shape);
  const [x, y] = pair(shape.center);
  const angles = Array.from({ length: 48 }, (_, i) => (i * Math.PI) / 24);
  return angles.map((angle) => [x + shape.radius * Math.cos(angle), y + shape.radius * Math.sin(angle)]);
}

const turned = ([x, y], turns) => (turns % 4 === 0 ? [x, y] : turned([1 - y, x], turns - 1));

// Between a shape's own numbers and the pixels of the drawing.
export class Projection {
  constructor(camera, drawing) {
    this.camera = camera;
    this.bounds = drawing.getBoundingClientRect();
  }

  #unitsOf(shape) {
    const isInFractions = outlineOf(shape).flat().every((value) => value >= -0.5 && value <= 1.5);
    return isInFractions ? [1, 1] : [this.camera.width, this.camera.height];
  }

  toScreen(shape, [x, y]) {
    const [width, height] = this.#unitsOf(shape);
    const across = this.camera.mirrored ? 1 - x / width : x / width;
    const [u, v] = turned([across, y / height], this.camera.quarter_turns);
    return [u * this.bounds.width, v * this.bounds.height];
  }

  fromPointer(shape, event) {
    const { left, top, width, height } = this.bounds;
    const inside = [(event.clientX - left) / width, (event.clientY - top) / height];
    const [u, v] = turned(inside.map((value) => Math.min(Math.max(value, 0), 1)), 4 - this.camera.quarter_turns);
    const units = this.#unitsOf(shape);
    return [this.camera.mirrored ? 1 - u : u, v].map((value, axis) => Math.round(value * units[axis] * 1e4) / 1e4);
  }
}

// It points the way that counts as forward.
function arrow([[x0, y0], [x1, y1]], mirrored) {
  const angle = (Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI + (mirrored ? -90 : 90);
  const transform = `translate(${(x0 + x1) / 2} ${(y0 + y1) / 2}) rotate(${angle})`;
  return svg("path", { class: "arrow", d: "M0 0H22M15 -6L22 0L15 6", transform });
}

export function drawShape({ kind, shape }, projection) {
  const outline = outlineOf(shape).map((point) => projection.toScreen(shape, point));
  const points = outline.join(" ");
  const [x, y] = outline.reduce((highest, point) => (point[1] < highest[1] ? point : highest));
  const isAtRight = x > projection.bounds.width * 0.7;
  return svg("g", { class: kind },
    svg("polygon", { class: "grip", points }),
    svg("polygon", { points }),
    kind === "tripwire" && outline.length === 2 && arrow(outline, projection.camera.mirrored),
    svg("text", { x: x + (isAtRight ? -10 : 10), y: Math.max(y - 8, 16), "text-anchor": isAtRight ? "end" : "start" },
      kind === "ground" ? "ground" : shape.id));
}
