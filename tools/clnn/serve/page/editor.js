// Draws, moves and names a camera's shapes. Each change is sent at once.

import { address, field, html, openDialog, request, svg } from "./dom.js";
import { Picture } from "./picture.js";
import { drawShape, pointsOf, Projection, setPoints, shapesOf } from "./shapes.js";

const TOOLS = {
  tripwire: { button: "Add a line", name: "line", points: 2, hint: "Click the line's two ends." },
  zone: { button: "Add a zone", name: "zone", points: 100, hint: "Click each corner, and then the first one again." },
  ground: {
    button: "Calibrate",
    points: 4,
    hint: "Click the four corners of a rectangle on the ground, in order, and then give its size.",
  },
};
const USUAL_HINT = "Drag a shape or its points. A line's arrow points forward.";
const NEAR_PIXELS = 14;

export class Editor {
  picture = new Picture();
  hint = html("p", { class: "hint" }, USUAL_HINT);
  problem = html("p", { class: "problem", role: "alert" });
  list = html("div", { class: "shape-list" });
  draft = null; // The shape that is being drawn.
  drag = null;
  sending = Promise.resolve();

  constructor(camera) {
    this.saved = camera.layout;
    this.layout = structuredClone(camera.layout);
    const tools = Object.entries(TOOLS).map(([kind, tool]) =>
      html("button", { name: kind, onclick: () => this.#begin(kind) }, tool.button));
    const side = html("aside", {}, html("div", { class: "tools" }, tools), this.hint, this.problem, this.list);
    openDialog(camera.name, html("div", { class: "editor" }, this.picture.element, side));
    const { drawing } = this.picture;
    drawing.addEventListener("pointerdown", (event) => this.draft && this.#addPoint(event));
    drawing.addEventListener("pointermove", (event) => this.#move(event));
    drawing.addEventListener("pointerup", (event) => this.#release(event));
    this.update(camera);
    new ResizeObserver(() => this.#draw()).observe(this.picture.element);
    this.#listShapes();
  }

  update(camera) {
    this.camera = this.picture.camera = camera;
  }

  get #projection() {
    return new Projection(this.camera, this.picture.drawing);
  }

  // Drawing.

  #begin(kind) {
    const taken = shapesOf(this.layout).map(({ shape }) => shape.id);
    let number = 1;
    while (taken.includes(`${TOOLS[kind].name} ${number}`)) number += 1;
    const named = kind === "ground" ? {} : { id: `${TOOLS[kind].name} ${number}` };
    this.draft = this.draft?.kind === kind ? null : { kind, shape: { ...named, points: [] } };
    this.#draw();
  }

  #isNear(point, event) {
    const projection = this.#projection;
    const [x, y] = projection.toScreen(this.draft.shape, point);
    return Math.hypot(event.clientX - projection.bounds.left - x, event.clientY - projection.bounds.top - y) < NEAR_PIXELS;
  }

  #addPoint(event) {
    const { kind, shape } = this.draft;
    const repeats = shape.points.length > 0 && [0, -1].some((end) => this.#isNear(shape.points.at(end), event));
    if (!repeats) shape.points.push(this.#projection.fromPointer(shape, event));
    const closes = repeats && kind === "zone" && shape.points.length >= 3;
    if (!closes && shape.points.length < TOOLS[kind].points) return this.#draw();
    this.draft = null;
    if (kind === "ground") this.layout.ground = shape;
    else this.layout[`${kind}s`].push(shape);
    this.#listShapes();
    this.#save();
  }

  // `index` is that of the one point to move, if it is not the whole shape.
  #grab(event, shape, index) {
    if (this.draft) return;
    event.stopPropagation();
    this.picture.drawing.setPointerCapture(event.pointerId);
    this.drag = { shape, index, points: pointsOf(shape), from: this.#projection.fromPointer(shape, event) };
  }

  #move(event) {
    if (!this.drag) return;
    const { shape, index, points, from } = this.drag;
    const to = this.#projection.fromPointer(shape, event);
    const moved = (point) => point.map((value, axis) => Math.round((value + to[axis] - from[axis]) * 1e4) / 1e4);
    setPoints(shape, points.map((point, i) => (index === undefined || i === index ? moved(point) : point)));
    this.drag.hasMoved = true;
    this.#draw();
  }

  #release(event) {
    // A line may also be drawn in one stroke.
    if (this.draft?.kind === "tripwire" && this.draft.shape.points.length === 1) this.#addPoint(event);
    if (this.drag?.hasMoved) this.#save();
    this.drag = null;
  }

  #draw() {
    const projection = this.#projection;
    const shapes = [...shapesOf(this.layout), ...(this.draft?.shape.points.length ? [this.draft] : [])];
    this.picture.drawing.replaceChildren(...shapes.map(({ kind, shape }) => {
      const group = drawShape({ kind, shape }, projection);
      group.addEventListener("pointerdown", (event) => this.#grab(event, shape));
      pointsOf(shape).forEach((point, index) => {
        const [cx, cy] = projection.toScreen(shape, point);
        group.append(svg("circle", { cx, cy, r: 7, onpointerdown: (event) => this.#grab(event, shape, index) }));
        if (kind === "ground") group.append(svg("text", { x: cx + 10, y: cy + 18 }, String(index + 1)));
      });
      return group;
    }));
    this.picture.element.classList.toggle("drawing", this.draft !== null);
    this.hint.textContent = this.draft ? TOOLS[this.draft.kind].hint : USUAL_HINT;
  }

  // The list.

  #input(shape, key, attributes, parse) {
    const onchange = (event) => {
      const text = event.target.value.trim();
      if (text === "") delete shape[key];
      else shape[key] = parse(text);
      this.#save();
    };
    return html("input", { name: key, value: [shape[key] ?? []].flat().join(", "), onchange, ...attributes });
  }

  #fields({ kind, shape }) {
    const number = (key, attributes) => this.#input(shape, key, { type: "number", min: 0, step: "any", ...attributes }, Number);
    if (kind === "ground") {
      if (shape.metres || shape.meters || shape.distances) return [html("p", {}, "Its distances are in the site file.")];
      return [field("Metres from 1 to 2", number("width")), field("Metres from 2 to 3", number("length"))];
    }
    const labels = (text) => text.split(",").map((label) => label.trim()).filter(Boolean);
    return [
      field("Name", this.#input(shape, "id", { maxlength: 50 }, String)),
      field("Classes", this.#input(shape, "object-class", { placeholder: "all" }, labels)),
      kind === "zone" && field("Most objects", number("max-objects", { step: 1, placeholder: "any" })),
      kind === "zone" && field("Longest stay, s", number("max-dwell-time", { placeholder: "any" })),
    ];
  }

  #listShapes() {
    this.list.replaceChildren(...shapesOf(this.layout).map(({ kind, shape }) => {
      const reverse = () => {
        shape.points.reverse();
        this.#save();
      };
      const remove = () => {
        if (kind === "ground") delete this.layout.ground;
        else this.layout[`${kind}s`] = this.layout[`${kind}s`].filter((other) => other !== shape);
        this.#listShapes();
        this.#save();
      };
      return html("div", { class: `shape ${kind}` }, this.#fields({ kind, shape }),
        html("div", { class: "tools" },
          kind === "tripwire" && html("button", { onclick: reverse }, "Reverse"),
          html("button", { onclick: remove }, "Delete")));
    }));
  }

  // A refused layout gives way to the last one that was taken.
  #save() {
    this.#draw();
    const layout = structuredClone(this.layout);
    delete layout.prompts;
    const { ground } = layout;
    const lacksSize = ground && !(ground.width && ground.length) && !(ground.metres ?? ground.meters ?? ground.distances);
    if (lacksSize) layout.ground = this.saved.ground;
    this.sending = this.sending.then(async () => {
      try {
        await request(address("api/layout", { camera: this.camera.name }), "PUT", layout);
        this.saved = layout;
        this.problem.textContent = lacksSize ? "The calibration applies once it has its two lengths." : "";
      } catch (error) {
        this.problem.textContent = `That was not saved: ${error.message}`;
        this.layout = structuredClone(this.saved);
        this.#listShapes();
        this.#draw();
      }
    });
  }
}
