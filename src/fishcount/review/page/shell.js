// What all views share: one task at a time, the keys, saving and undoing, and what is left to check.
//
// A view has `load(place)`, which fetches what it shows; `place`, which is where it then is; `render()`; and `keys()`,
// a list of [key, label, task]. A key without a label works but is not listed, and a task that is false is greyed out.

import { get, post } from "./api.js";
import { counted, h } from "./dom.js";

const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space", Escape: "Esc" };
const element = (id) => document.getElementById(id);
const [done, undone] = [[], []];
export const views = {};
let current, asked = 0;

export function say(text, isFault = false) {
  element("status").replaceChildren(text && h("span", { flags: { fault: isFault } }, text));
}

// What is pressed while a task runs is dropped, so that nothing is confirmed before it is shown.
export async function run(task) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  try {
    await task();
  } catch (error) {
    say(error.message, true);
  }
  document.body.ariaBusy = "false";
}

export const click = (task) => ({ onclick: (event) => run(() => task(event)) });

export async function show(view, place = view.place) {
  await view.load(place);
  if (view !== current) say("");
  current = view;
  history.replaceState(null, "", `#${Object.keys(views).find((name) => views[name] === view)}`);
  draw();
}

export function draw() {
  const scrolled = [...document.querySelectorAll(".scrolls")].map((pane) => pane.scrollTop);
  element("view").replaceChildren(current.render());
  document.querySelectorAll(".scrolls").forEach((pane, number) => (pane.scrollTop = scrolled[number] ?? 0));
  for (const chosen of document.querySelectorAll(".scrolls .current")) chosen.scrollIntoView({ block: "nearest" });
  const tab = (view, number) =>
    h("button", { flags: { current: view === current }, ...click(() => show(view)) }, h("kbd", {}, number + 1), view.title);
  element("tabs").replaceChildren(...Object.values(views).map(tab));
  element("keys").replaceChildren(...keys().filter(([, label]) => label).map(keyButton));
}

function keyButton([key, label, task]) {
  const shown = KEY_NAMES[key] ?? (/^[A-Z]$/.test(key) ? `⇧${key}` : key.replace(/^./, (first) => first.toUpperCase()));
  return h("button", { disabled: !task, flags: { main: key === "Enter" }, ...click(task) }, h("kbd", {}, shown), label);
}

function keys() {
  const tabs = Object.values(views).map((view, number) => [`${number + 1}`, "", () => show(view)]);
  return [...current.keys(), ["z", "Undo", undo], ["Z", undone.length > 0 && "Redo", undone.length > 0 && redo], ...tabs];
}

// The page moves on, and says that it is saved, only once the server has it on disk.
export async function act(path, body, next = () => show(current)) {
  const origin = { view: current, place: { ...current.place } };
  const saved = await post(path, body);
  if (saved) done.push({ id: saved.id, ...origin });
  undone.length = 0;
  await next();
  say(saved ? `Saved. ${saved.said}` : "");
  showProgress();
}

// A tab undoes its own actions first, and goes back to where each was made.
async function reverse(from, to) {
  const { id, view = current, place = current.place } = from.at(-1) ?? {};
  const saved = await post("undo", { action: id }).catch((error) => {
    if (error.isStale) from.pop();
    throw error;
  });
  from.pop();
  to.push({ id: saved.id, view, place });
  await show(view, place);
  say(saved.said);
  showProgress();
}

const undo = () => reverse(done, undone);
const redo = () => reverse(undone, done);

export async function showProgress() {
  const turn = ++asked;
  element("progress").ariaBusy = "true";
  const progress = await get("progress").catch((error) => say(error.message, true));
  if (!progress || turn !== asked) return;
  const { checks, left, unplaced, trouble } = progress;
  const text = left ? `${left.toLocaleString("en")} of ${counted(checks, "MaxN")} left to check` : "No MaxN is left to check";
  const lost = unplaced ? h("button.fault", click(() => show(views.unplaced)), `${counted(unplaced, "correction")} not placed`) : "";
  element("progress").replaceChildren(lost, text, h("progress", { max: checks || 1, value: checks ? checks - left : 1 }));
  element("progress").ariaBusy = "false";
  if (trouble) say(trouble, true);
}

document.addEventListener("keydown", (event) => {
  if (!current || event.altKey || document.querySelector("dialog")) return;
  // Caps Lock must not turn one command into another.
  const key = /^[a-z]$/i.test(event.key) ? event.key[event.shiftKey ? "toUpperCase" : "toLowerCase"]() : event.key;
  const isBrowsers = (event.ctrlKey || event.metaKey) && key.toLowerCase() !== "z";
  const isControls = event.target.matches("button:focus-visible") && /^(Enter| )$/.test(key);
  const task = keys().find(([own]) => own === key)?.[2];
  if (task === undefined || isBrowsers || isControls) return;
  event.preventDefault();
  if (task && (!event.repeat || /^(Arrow.*|[,.])$/.test(key))) run(() => task(event));
});
// A clicked button would keep the focus, and take the next Enter.
document.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
window.addEventListener("focus", () => current && showProgress());
