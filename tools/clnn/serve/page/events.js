// The list of events, with their snapshots and clips.

import { address, choose, field, html, named, offer, openDialog, request, timeText } from "./dom.js";

const PAGE = 48;
const TYPES = [
  ["-track", "At zones and lines"], ["", "All"], ["crossing", "Crossings"], ["visit", "Visits"],
  ["wrong_way", "Wrong way"], ["loitering", "Loitering"], ["crowding", "Crowding"], ["track", "Tracks"],
];

function sentence(event) {
  const place = event.zone_id ?? event.tripwire_id;
  const seconds = `${Math.round(event.duration_sec)}\u00a0s`;
  return {
    crossing: `${event.label} crossed ${place} ${event.direction > 0 ? "forward" : "backward"}`,
    visit: `${event.label} was in ${place} for ${seconds}`,
    track: `${event.label} was seen for ${seconds}`,
    wrong_way: `${event.label} went the wrong way at ${place}`,
    loitering: `${event.label} has stayed in ${place} for ${seconds}`,
    crowding: `${place} is crowded, with ${event.objects}`,
    crowding_end: `${place} was crowded for ${seconds}`,
  }[event.type];
}

function details(event) {
  const speed = event.speed_mps === undefined ? [] : [`${(event.speed_mps * 3.6).toFixed(1)} km/h`];
  const attributes = Object.values(event.attributes ?? {}).map((each) => each.label);
  return [event.camera, timeText(event.time), ...speed, ...attributes].join(" \u00b7 ");
}

function openEvent(event) {
  const note = html("p", { class: "problem" });
  const onerror = () => (note.textContent = "The clip cannot be played here. It may still be recording, or be deleted.");
  const media = event.clip
    ? html("video", { src: `${event.clip}#t=${Math.max(event.clip_offset_sec - 2, 0)}`, poster: event.snapshot, controls: true, playsinline: true, onerror })
    : html("img", { src: event.snapshot, alt: "" });
  const download = html("a", { class: "button", href: event.clip ?? event.snapshot, download: true }, "Download");
  openDialog(sentence(event), html("div", { class: "player" }, media), note, html("footer", {}, html("p", {}, details(event)), download));
  if (event.clip) Object.assign(media, { muted: true, autoplay: true });
}

// Its picture may have been deleted since.
export function card(picture, title, text, onclick) {
  const image = picture && html("img", { src: picture, alt: "", loading: "lazy", onerror: () => image.remove() });
  return html(onclick ? "button" : "div", { class: "card moment", ...(onclick && { onclick }) },
    html("span", { class: "still" }, image), html("b", {}, title), html("span", { class: "hint" }, text));
}

const eventCard = (event) =>
  card(event.snapshot, sentence(event), details(event), (event.clip || event.snapshot) && (() => openEvent(event)));

export function timeFields() {
  const [from, to] = ["from", "to"].map((name) => html("input", { name, type: "datetime-local" }));
  const seconds = (input) => (input.value ? new Date(input.value) / 1000 : "");
  return { fields: [field("From", from), field("To", to)], range: () => ({ from: seconds(from), to: seconds(to) }) };
}

export function eventsView() {
  const [camera, label, type] = [choose("camera"), choose("label"), choose("type", TYPES)];
  const times = timeFields();
  const csv = html("a", { class: "button", download: true }, "Download CSV");
  const list = html("div", { class: "moments" });
  const note = html("p", { class: "hint" });
  const more = html("button", { class: "more", hidden: true, onclick: () => load(shown.at(-1).id) }, "Show earlier ones");
  let shown = [];
  let cards = new Map();
  let newestRequest = 0;
  let isLoading = false;

  async function load(before) {
    const number = ++newestRequest;
    const filter = { camera: camera.value, label: label.value, type: type.value, ...times.range() };
    csv.href = address("api/events.csv", filter);
    isLoading = true;
    const { events, error } = await request(address("api/events", { ...filter, before, limit: PAGE })).catch((error) => ({ error }));
    if (number !== newestRequest) return;
    isLoading = false;
    if (error) return (note.textContent = error.message);
    const next = before ? [...shown, ...events] : events;
    if (next.map((each) => each.id).join() !== shown.map((each) => each.id).join()) {
      cards = new Map(next.map((event) => [event.id, cards.get(event.id) ?? eventCard(event)]));
      list.replaceChildren(...cards.values());
    }
    shown = next;
    more.hidden = events.length < PAGE;
    note.textContent = shown.length > 0 ? "" : "There are no such events yet.";
  }

  const filters = html("form", { class: "filters", onchange: () => load() },
    field("Camera", camera), field("Class", label), field("Type", type), times.fields, csv);
  return {
    element: html("section", {}, filters, note, list, more),
    update({ cameras, totals }) {
      if (newestRequest === 0) type.value = totals.some((each) => each.kind !== "camera") ? "-track" : "";
      offer(camera, [["", "All"], ...named([...cameras.map((each) => each.name), ...totals.map((each) => each.camera)])]);
      offer(label, [["", "All"], ...named(totals.flatMap((each) => Object.keys(each.classes)))]);
      if (shown.length <= PAGE && !isLoading && !document.querySelector("dialog")) load();
    },
  };
}
