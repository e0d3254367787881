// Keeps the site's state up to date, and shows the view that the address names. A view is
// {element, update(state)}.

import { countsView } from "./counts.js";
import { field, html, request, sleep } from "./dom.js";
import { eventsView } from "./events.js";
import { liveView } from "./live.js";
import { searchView } from "./search.js";

const VIEWS = { "#live": liveView, "#events": eventsView, "#counts": countsView, "#search": searchView };
const main = document.querySelector("main");
let view = null;
let state = null;

function showProblems(problems) {
  const box = document.querySelector("#problems");
  if (box.textContent !== problems.join("")) box.replaceChildren(...problems.map((text) => html("p", {}, text)));
}

function showView() {
  if (!state) return;
  const hash = Object.hasOwn(VIEWS, location.hash) ? location.hash : "#live";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === hash ? "page" : null;
  view = VIEWS[hash]();
  main.replaceChildren(view.element);
  view.update(state);
}

function logIn() {
  view = state = null;
  const token = html("input", { type: "password", name: "token", autocomplete: "current-password", required: true });
  const form = html("form", { class: "login" }, field("This site's token", token), html("button", { class: "main" }, "Open"));
  main.replaceChildren(form);
  token.focus();
  return new Promise((done) =>
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      request("api/login", "POST", { token: token.value.trim() }).then(done, (error) => showProblems([error.message]));
    }));
}

async function refresh() {
  try {
    state = await request("api/state");
  } catch (error) {
    if (error.status === 401) return logIn().then(refresh);
    return showProblems([error.status ? error.message : "The service does not answer. Trying again\u2026"]);
  }
  document.title = document.querySelector("#site-name").textContent = state.name || "clnn";
  showProblems(state.problems);
  view ? view.update(state) : showView();
}

addEventListener("hashchange", showView);
for (;;) {
  if (!document.hidden || !state) await refresh();
  await sleep(1000);
}
