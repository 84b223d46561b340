// From key presses to tasks. A name that is typed straight onto the page must not run its letters as commands.

import { isBusy, setBusy } from "./pace.js";

const TYPING_MS = 300;
const REPEATS = /^(Arrow.*|[,.+-])$/;
let held;

// `keys` gives the present [key, label, task] list, and `run` runs a task.
export function listen(keys, run) {
  const taskOf = (key) => keys().find(([own]) => own === key)?.[2];

  function release() {
    const was = held;
    held = clearTimeout(was?.timer);
    setBusy("letter", false);
    return was;
  }

  async function runHeld() {
    const { key, event } = release() ?? {};
    if (key && taskOf(key)) await run(() => taskOf(key)(event));
  }

  // A letter waits a moment for a second one. Two letters, or one that is no command, begin a name.
  async function letter(key, event) {
    if (held?.key === key) await runHeld();
    if (held || taskOf(key) === undefined) {
      const typed = (release()?.event.key ?? "") + event.key;
      return taskOf("n") && run(() => taskOf("n")({ typed }));
    }
    held = { key, event, timer: setTimeout(runHeld, TYPING_MS) };
    setBusy("letter", true);
    if (key.toLowerCase() === "n") runHeld();
  }

  document.addEventListener("keydown", async (event) => {
    if (event.altKey || document.querySelector("dialog")) return;
    const isLetter = /^\p{L}$/u.test(event.key);
    // Caps Lock must not turn one command into another.
    const key = isLetter ? event.key[event.shiftKey ? "toUpperCase" : "toLowerCase"]() : event.key;
    const isShortcut = event.ctrlKey || event.metaKey;
    if (isShortcut ? key.toLowerCase() !== "z" : takenByControl(event)) return;
    if (!isLetter && taskOf(key) === undefined) return;
    event.preventDefault();
    if (isBusy("task") || (event.repeat && !REPEATS.test(key))) return;
    if (isLetter && !isShortcut) return letter(key, event);
    if (held) await runHeld();
    if (taskOf(key)) run(() => taskOf(key)(event));
  });
  // A control that was clicked would keep the focus, and take the next Enter.
  document.addEventListener("mousedown", (event) => event.target.closest("button, [role=button]") && event.preventDefault());
  document.addEventListener("pointerup", (event) => event.target.matches("[type=range], a") && setTimeout(() => event.target.blur()));
}

// A control that has the focus gets the keys that work it, until Escape.
function takenByControl(event) {
  const { target, key } = event;
  if (target === document.body || target === document.documentElement) return false;
  if (key === "Escape") target.blur();
  if (target.matches("input")) return /^(Arrow.*|Page.*|Home|End)$/.test(key);
  const isPress = key === "Enter" || key === " ";
  if (isPress && target.matches("[role=button]")) {
    event.preventDefault();
    target.click();
  }
  return isPress && target.matches("button, a, [role=button]");
}
