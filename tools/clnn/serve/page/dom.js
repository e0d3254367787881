// Elements and requests. Text only ever becomes text nodes, so a name cannot become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const field = (label, control) => html("label", {}, html("span", {}, label), control);

// Each choice is [value, text]. The user's choice stays while it is offered.
export function offer(select, choices) {
  const key = JSON.stringify(choices);
  if (select.offered === key) return select;
  const chosen = select.value;
  select.offered = key;
  select.replaceChildren(...choices.map(([value, text]) => html("option", { value }, text)));
  if (choices.some(([value]) => value === chosen)) select.value = chosen;
  return select;
}

export const choose = (name, choices = []) => offer(html("select", { name }), choices);
export const named = (names) => [...new Set(names)].sort().map((name) => [name, name]);

export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== "" && value != null);
  return `${path}?${new URLSearchParams(given)}`;
}

// Throws an Error with the server's reason and `status`.
export async function request(url, method = "GET", body = undefined) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

export function timeText(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle: "medium", dateStyle: isToday ? undefined : "medium" });
}

export function openDialog(title, ...content) {
  const close = html("button", { class: "close", onclick: () => dialog.close() }, "Close");
  const dialog = html("dialog", {}, html("header", {}, html("h2", {}, title), close), ...content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
