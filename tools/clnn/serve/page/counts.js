// A chart of counts over time for each zone and line.

import { address, choose, field, html, named, offer, request, svg } from "./dom.js";

// By the minutes of a bar: their number.
const RANGES = { 1: 60, 60: 24, 360: 28, 1440: 30 };
const SERIES = { tripwire: ["forward", "backward"], zone: ["entered"], camera: ["entered"] };
const HEIGHT = 190;
const MARGIN = { left: 44, top: 10, bottom: 22 };
const REFRESH_MS = 5000;

// Bars begin at whole steps of the viewer's day.
function firstStart(minutes) {
  const midnight = new Date().setHours(0, 0, 0, 0) / 1000;
  const step = 60 * minutes;
  return midnight + (Math.floor((Date.now() / 1000 - midnight) / step) + 1 - RANGES[minutes]) * step;
}

function roundedUp(count) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(count, 1)));
  return [2, 4, 6, 10].map((factor) => factor * unit).find((top) => top >= count);
}

function drawChart(counts, series, from, minutes, width) {
  const top = roundedUp(Math.max(0, ...counts.flatMap((each) => series.map((name) => each[name]))));
  const y = (count) => HEIGHT - MARGIN.bottom - (count / top) * (HEIGHT - MARGIN.bottom - MARGIN.top);
  const slot = (width - MARGIN.left) / RANGES[minutes];
  const x = (start) => MARGIN.left + ((start - from) / 60 / minutes) * slot;
  const when = (start) => new Date(start * 1000).toLocaleString([],
    minutes <= 60 ? { timeStyle: "short" } : { day: "numeric", month: "short", hour: minutes < 1440 ? "numeric" : undefined });
  const levels = [0, top / 2, top].map((count) => svg("g", { class: "level" },
    svg("line", { x1: MARGIN.left, x2: width, y1: y(count), y2: y(count) }),
    svg("text", { x: MARGIN.left - 8, y: y(count) + 4, "text-anchor": "end" }, count.toLocaleString())));
  const every = Math.ceil(110 / slot);
  const starts = Array.from({ length: Math.floor(RANGES[minutes] / every) }, (_, i) => from + i * every * minutes * 60);
  const bar = (0.8 * slot) / series.length;
  const bars = counts.flatMap((each) => series.filter((name) => each[name] > 0).map((name) =>
    svg("rect", { class: name, x: x(each.start) + bar * series.indexOf(name), y: y(each[name]), width: bar, height: y(0) - y(each[name]), rx: 1.5 },
      svg("title", {}, `${when(each.start)}: ${each[name]} ${name}`))));
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": "Counts over time" },
    levels, bars, starts.map((start) => svg("text", { x: x(start), y: HEIGHT - 4 }, when(start))));
}

async function chartCard({ camera, kind, place }, label, minutes, width) {
  const query = { camera, kind, place, label, minutes, from: firstStart(minutes) };
  const { counts } = await request(address("api/counts", query));
  const sums = SERIES[kind].map((name) => html("span", {},
    html("b", { class: name }, counts.reduce((sum, each) => sum + each[name], 0).toLocaleString()),
    kind === "camera" ? " seen" : ` ${name}`));
  const csv = html("a", { class: "button", href: address("api/counts.csv", query), download: true }, "CSV");
  return html("article", { class: "card counted" },
    html("header", {}, html("h2", {}, kind === "camera" ? camera : `${camera} \u00b7 ${place}`), sums, csv),
    drawChart(counts, SERIES[kind], query.from, minutes, width));
}

export function countsView() {
  const camera = choose("camera");
  const label = choose("label");
  const range = choose("minutes", [["1", "Last hour"], ["60", "Last day"], ["360", "Last week"], ["1440", "Last 30 days"]]);
  const charts = html("div", { class: "grid" });
  let places = [];
  let loadedAt = 0;

  async function load() {
    const started = (loadedAt = Date.now());
    const chosen = places.filter((each) => !camera.value || each.camera === camera.value);
    const width = Math.min(charts.clientWidth - 24, 560);
    const cards = await Promise.all(chosen.map((each) => chartCard(each, label.value, Number(range.value), width)))
      .catch((error) => [html("p", { class: "problem" }, error.message)]);
    if (started !== loadedAt) return;
    charts.replaceChildren(...(cards.length > 0 ? cards : [html("p", { class: "hint" }, "Nothing has been counted yet.")]));
  }

  const filters = html("form", { class: "filters", onchange: load }, field("Camera", camera), field("Class", label), field("Period", range));
  return {
    element: html("section", {}, filters, charts),
    update({ totals }) {
      places = [...totals].sort((a, b) => (a.kind === "camera") - (b.kind === "camera"));
      offer(camera, [["", "All"], ...named(totals.map((each) => each.camera))]);
      offer(label, [["", "All"], ...named(totals.flatMap((each) => Object.keys(each.classes)))]);
      if (Date.now() - loadedAt > REFRESH_MS) load();
    },
  };
}
