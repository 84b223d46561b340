// Saving only what she meant: never before she has seen it, and never twice for one double press.

const [SEEN_MS, DOUBLE_PRESS_MS] = [250, 500];
const reasons = new Set();
let [pressedAt, readyAt, awaited, timer] = [0, 0];

export const isBusy = (reason) => reasons.has(reason);

// The reasons are "task", "letter", "picture" and "pause". Styles and tests read them from the body.
export function setBusy(reason, isSet) {
  reasons[isSet ? "add" : "delete"](reason);
  document.body.dataset.busy = [...reasons].join(" ");
}

function pauseUntil(time) {
  readyAt = Math.max(readyAt, time);
  setBusy("pause", true);
  clearTimeout(timer);
  timer = setTimeout(() => setBusy("pause", false), readyAt - performance.now() + 5);
}

// Something new is on its way to the screen, and is there when `shown` settles.
export async function showing(shown) {
  awaited = shown;
  setBusy("picture", true);
  await shown.catch(() => {});
  if (awaited !== shown) return;
  pauseUntil(performance.now() + SEEN_MS);
  setBusy("picture", false);
}

export function checkMeant() {
  if (isBusy("picture") || pressedAt < readyAt) throw new Error("Not saved, as it came before you could have seen this. Press again if you meant it.");
  pauseUntil(pressedAt + DOUBLE_PRESS_MS);
}

for (const kind of ["keydown", "pointerup", "click", "change"]) {
  window.addEventListener(kind, () => (pressedAt = performance.now()), { capture: true });
}
