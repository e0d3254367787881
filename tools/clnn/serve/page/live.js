// The grid of cameras.

import { address, html, request } from "./dom.js";
import { Editor } from "./editor.js";
import { Picture } from "./picture.js";
import { drawShape, Projection, shapesOf } from "./shapes.js";

function countChip({ kind, shape }, camera, totals) {
  const total = totals.find((each) => each.camera === camera.name && each.kind === kind && each.place === shape.id);
  const inside = Object.hasOwn(camera.inside, shape.id) ? camera.inside[shape.id] : 0;
  const figures = kind === "zone"
    ? { entered: total?.entered, inside }
    : { forward: total?.forward, backward: total?.backward };
  return html("li", { class: kind }, html("span", { class: "place" }, shape.id),
    Object.entries(figures).map(([name, count]) =>
      html("span", {}, html("b", { class: name }, (count ?? 0).toLocaleString()), ` ${name}`)));
}

class Tile {
  picture = new Picture();
  state = html("span", { class: "state" });
  problem = html("p", { class: "problem" });
  counts = html("ul", { class: "totals" });
  prompts = html("input", { name: "prompts", "aria-label": "What to look for", placeholder: "red backpack, dog" });
  promptForm = html("form", { class: "prompts", onsubmit: (event) => this.#sendPrompts(event) },
    this.prompts, html("button", {}, "Look for"));
  edit = html("button", { class: "edit", onclick: () => (this.editor = new Editor(this.camera)) }, "Zones");
  editor = null;
  refusal = "";

  constructor(name) {
    const title = html("header", {}, html("h2", {}, name), this.state, this.edit);
    this.element = html("article", { class: "card" }, this.picture.element, title, this.problem, this.counts, this.promptForm);
  }

  async #sendPrompts(event) {
    event.preventDefault();
    const prompts = this.prompts.value.split(",").map((text) => text.trim()).filter(Boolean);
    const sent = request(address("api/layout", { camera: this.camera.name }), "PUT", { ...this.camera.layout, prompts });
    this.problem.textContent = this.refusal = await sent.then(() => "", (error) => error.message);
  }

  update(camera, totals) {
    const prompts = camera.layout.prompts?.join(", ");
    if (prompts !== this.camera?.layout.prompts?.join(", ")) this.prompts.value = prompts ?? "";
    this.promptForm.hidden = prompts === undefined;
    this.camera = this.picture.camera = camera;
    this.editor?.update(camera);
    this.element.dataset.state = camera.state;
    this.state.textContent = camera.state === "running" ? `${camera.frames_per_second.toFixed(1)} fps` : camera.state;
    this.problem.textContent = this.refusal || camera.problem;
    this.edit.disabled = camera.width === 0;
    const shapes = shapesOf(camera.layout).filter(({ kind }) => kind !== "ground");
    this.counts.replaceChildren(...shapes.map((each) => countChip(each, camera, totals)));
    const projection = new Projection(camera, this.picture.drawing);
    this.picture.drawing.replaceChildren(...(camera.width > 0 ? shapes : []).map((each) => drawShape(each, projection)));
  }
}

export function liveView() {
  const element = html("section", { class: "grid" });
  let tiles = new Map();
  return {
    element,
    update({ cameras, totals }) {
      const names = cameras.map((camera) => camera.name);
      if (JSON.stringify(names) !== JSON.stringify([...tiles.keys()])) {
        tiles = new Map(names.map((name) => [name, tiles.get(name) ?? new Tile(name)]));
        element.replaceChildren(...[...tiles.values()].map((tile) => tile.element));
      }
      for (const camera of cameras) tiles.get(camera.name).update(camera, totals);
    },
  };
}
