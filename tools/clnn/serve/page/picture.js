// A camera's live picture. It asks for the next one only when the last has arrived, and only while
// it can be seen, so a slow connection gets fewer pictures and never old ones.

import { address, html, sleep, svg } from "./dom.js";

// Browsers open six connections to a server, and the rest of the page needs some.
const MOST_REQUESTS = 4;
const waiting = [];
let requests = 0;

async function inTurn(work) {
  if (requests < MOST_REQUESTS) requests += 1;
  else await new Promise((go) => waiting.push(go));
  try {
    return await work();
  } finally {
    if (waiting.length > 0) waiting.shift()();
    else requests -= 1;
  }
}

export class Picture {
  camera = null;
  canvas = html("canvas", { width: 640, height: 360 });
  drawing = svg("svg");
  element = html("div", { class: "picture" }, this.canvas, this.drawing);
  #isVisible = false;

  constructor() {
    const observer = new IntersectionObserver((entries) => (this.#isVisible = entries.at(-1).isIntersecting));
    observer.observe(this.element);
    this.#play().finally(() => observer.disconnect());
  }

  get #isWanted() {
    const dialog = document.querySelector("dialog");
    const hasFrames = this.camera?.width > 0 && ["running", "finished"].includes(this.camera.state);
    return hasFrames && this.#isVisible && !document.hidden && (!dialog || dialog.contains(this.element));
  }

  async #fetch() {
    const pixels = Math.max(this.element.clientWidth, this.element.clientHeight) * devicePixelRatio;
    const size = Math.min(Math.max(Math.ceil(pixels / 160) * 160, 640), 1280);
    const response = await fetch(address("api/picture", { camera: this.camera.name, size }));
    if (!response.ok) throw new Error("no picture");
    const bitmap = await createImageBitmap(await response.blob());
    Object.assign(this.canvas, { width: bitmap.width, height: bitmap.height });
    this.canvas.getContext("2d").drawImage(bitmap, 0, 0);
    this.element.style.setProperty("--aspect", bitmap.width / bitmap.height);
    bitmap.close();
    this.element.classList.add("shown");
  }

  async #play() {
    await sleep(0);
    while (this.element.isConnected) {
      if (this.#isWanted) await inTurn(() => this.#fetch()).catch(() => sleep(1000));
      else await sleep(150);
      if (this.camera?.state === "finished") await sleep(2000);
    }
  }
}
