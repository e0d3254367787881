// Finds moments by their description.

import { address, choose, field, html, named, offer, request, timeText } from "./dom.js";
import { card, timeFields } from "./events.js";

const NO_INDEX = "There is no index yet. Set index in the site file, or run clnn index on this data folder.";

function momentCard(moment) {
  const time = moment.time ? timeText(moment.time) : new Date(moment.time_sec * 1000).toISOString().slice(11, 19);
  const source = moment.source.split("/").at(-1);
  return card(moment.picture, `${source} \u00b7 ${time}`, `${moment.label ?? "frame"} \u00b7 score ${moment.score.toFixed(3)}`);
}

export function searchView() {
  const words = html("input", { name: "q", type: "search", placeholder: "a person in a red jacket", required: true });
  const camera = choose("camera");
  const times = timeFields();
  const button = html("button", { class: "main" }, "Search");
  const note = html("p", { class: "hint" });
  const list = html("div", { class: "moments" });

  async function onsubmit(event) {
    event.preventDefault();
    note.textContent = "Searching\u2026";
    try {
      const { moments } = await request(address("api/search", { q: words.value, camera: camera.value, ...times.range() }));
      list.replaceChildren(...moments.map(momentCard));
      note.textContent = moments.length > 0 ? "" : "The index has no moments there.";
    } catch (error) {
      note.textContent = error.message;
    }
  }

  const wide = field("Describe it", words);
  wide.classList.add("wide");
  return {
    element: html("section", {}, html("form", { class: "filters", onsubmit }, wide, field("Camera", camera), times.fields, button), note, list),
    update({ cameras, can_search: canSearch }) {
      offer(camera, [["", "All"], ...named(cameras.map((each) => each.name))]);
      if (button.disabled || !canSearch) note.textContent = canSearch ? "" : NO_INDEX;
      button.disabled = !canSearch;
    },
  };
}
