// What all views share: one task at a time, the address, saving and undoing, and what is left to check.
//
// A view has `load(place)`, which fetches what it shows; `place`, which is where it then is; `render()`; `keys()`, a
// list of [key, label, task]; and perhaps `leave()`. A key without a label works but is not listed, and a task that is
// false is greyed out.

import { get, post } from "./api.js";
import { counted, h } from "./dom.js";
import { listen } from "./keyboard.js";
import { checkMeant, isBusy, setBusy, showing } from "./pace.js";

const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space", Escape: "Esc" };
const CONTROLS = "a, button, input, [role=button]";
const element = (id) => document.getElementById(id);
const tab = (sessionStorage.tab ??= crypto.randomUUID());
export const views = {};
let current, progress = {}, asked = 0;

export function say(text, isFault = false) {
  element("status").replaceChildren(text && h("span", { flags: { fault: isFault } }, text));
}

// What is pressed while a task runs is dropped.
export async function run(task) {
  if (isBusy("task")) return;
  setBusy("task", true);
  try {
    await task();
  } catch (error) {
    say(error.message, true);
  }
  setBusy("task", false);
}

export const click = (task) => ({ onclick: (event) => run(() => task(event)) });
// Makes any element a control that the keyboard can reach.
export const pressable = (task) => ({ role: "button", tabIndex: 0, ...click(task) });

function hashOf(view) {
  const given = Object.entries(view.place).filter(([, value]) => value != null);
  const name = Object.keys(views).find((name) => views[name] === view);
  return `#${name}?${new URLSearchParams(given.map(([key, value]) => [key, JSON.stringify(value)]))}`;
}

// An address from before the survey was counted again may lead nowhere, and then its view starts afresh.
export async function showAddress(hash, usual = current, isNewStep = false) {
  const [name, query] = hash.slice(1).split("?");
  const view = Object.hasOwn(views, name) ? views[name] : usual;
  try {
    const place = query && Object.fromEntries([...new URLSearchParams(query)].map(([key, value]) => [key, JSON.parse(value)]));
    await show(view, place || view.place, isNewStep);
  } catch {
    await show(view, {}, isNewStep);
  }
}

// Another view, deployment, species or item is a step that Back returns from. Another frame is not.
export async function show(view, place = view.place, isNewStep = true) {
  const step = () => current && [current.title, current.place.site, current.place.species, current.place.place].join();
  const before = step();
  if (view !== current) showing(Promise.resolve());
  await view.load(place);
  if (view !== current) {
    current?.leave?.();
    say("");
  }
  current = view;
  history[isNewStep && step() !== before ? "pushState" : "replaceState"](null, "", hashOf(view));
  draw();
}

export function draw() {
  const scrolled = [...document.querySelectorAll(".scrolls")].map((pane) => pane.scrollTop);
  const focused = [...document.querySelectorAll(CONTROLS)].indexOf(document.activeElement);
  const isSameView = element("view").dataset.view === current.title;
  element("view").dataset.view = current.title;
  element("view").replaceChildren(current.render());
  document.querySelectorAll(".scrolls").forEach((pane, number) => (pane.scrollTop = scrolled[number] ?? 0));
  for (const chosen of document.querySelectorAll(".scrolls .current")) reveal(chosen);
  const tabButton = (view, number) =>
    h("button", { flags: { current: view === current }, ...click(() => show(view)) }, h("kbd", {}, number + 1), view.title);
  element("tabs").replaceChildren(...Object.values(views).filter((view) => !view.isHidden || view === current).map(tabButton));
  drawKeys();
  if (isSameView) document.querySelectorAll(CONTROLS)[focused]?.focus({ preventScroll: true });
}

// In a narrow window the whole page scrolls, and must stay on the picture.
function reveal(chosen) {
  const [x, y] = [scrollX, scrollY];
  chosen.scrollIntoView({ block: "nearest" });
  if (document.querySelector(".screen")) scrollTo(x, y);
}

function drawKeys() {
  element("keys").replaceChildren(...keys().filter(([, label]) => label).map(keyButton));
}

function keyButton([key, label, task]) {
  const shown = KEY_NAMES[key] ?? (/^[A-Z]$/.test(key) ? `⇧${key}` : key.replace(/^./, (first) => first.toUpperCase()));
  return h("button", { disabled: !task, flags: { main: key === "Enter" }, ...click(task) }, h("kbd", {}, shown), label);
}

function keys() {
  if (!current) return [];
  const tabs = Object.values(views).map((view, number) => [`${number + 1}`, "", () => show(view)]);
  return [...current.keys(), ["z", "Undo", () => reverse("undo")], ["Z", progress.can_redo && "Redo", () => reverse("redo")], ...tabs];
}

// The page moves on, and says that it is saved, only once the server has it on disk.
export async function act(path, body, next = () => show(current)) {
  checkMeant();
  const saved = await post(path, body, { tab, place: hashOf(current) }).catch(async (error) => {
    if (error.isStale) await show(current).catch(() => {});
    throw error;
  });
  await next();
  say(`Saved. ${saved.said}`);
  showProgress();
}

// It goes back to where the action was made, so that she sees what changes.
async function reverse(way) {
  const { said, place } = await post(way, {}, { tab });
  await showAddress(place || hashOf(current), current, true);
  say(said);
  showProgress();
}

export async function showProgress() {
  const turn = ++asked;
  element("progress").ariaBusy = "true";
  const answer = await get("progress", { tab }).catch((error) => say(error.message, true));
  if (!answer || turn !== asked) return;
  const couldRedo = !!progress.can_redo;
  const { max_ns, max_ns_checked, possible, crossings, crossings_checked, unplaced, trouble, can_redo } = (progress = answer);
  const said = [
    `${max_ns_checked.toLocaleString("en")} of ${counted(max_ns, "MaxN")} checked`,
    possible > 0 && counted(possible, "possible species", "possible species"),
    crossings > 0 && `${crossings_checked.toLocaleString("en")} of ${counted(crossings, "crossing")}`,
  ];
  const lost = unplaced ? h("button.fault", click(() => show(views.unplaced)), `${counted(unplaced, "correction")} not placed`) : "";
  const bar = h("progress", { max: max_ns + possible + crossings || 1, value: max_ns_checked + crossings_checked });
  element("progress").replaceChildren(lost, said.filter(Boolean).join(" · "), bar);
  element("progress").ariaBusy = "false";
  if (can_redo !== couldRedo) drawKeys();
  if (trouble) say(trouble, true);
}

listen(keys, run);
window.addEventListener("focus", () => current && showProgress());
window.addEventListener("popstate", () => {
  document.querySelector("dialog")?.close();
  showAddress(location.hash).catch((error) => say(error.message, true));
});
