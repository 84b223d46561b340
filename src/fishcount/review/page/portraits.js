// The gallery's crops, fetched some dozens to a request. A request each would hold up the next action.

import { post } from "./api.js";
import { h } from "./dom.js";

const [BATCH, MOST_KEPT] = [60, 5000];
const [kept, waiting] = [new Map(), []];
const keyOf = ({ site, fish, frame_row }) => `${site}/${fish}/${frame_row}`;
let fetching = Promise.resolve();

export function portrait(fish) {
  const picture = h("img", { alt: "", draggable: false });
  if (kept.has(keyOf(fish))) picture.src = kept.get(keyOf(fish));
  else waiting.push([fish, picture]);
  return picture;
}

// Fills in the pictures that are still on the page, after any that are on their way.
export function fetchPortraits() {
  return (fetching = fetching.catch(() => {}).then(fetchWaiting));
}

async function fetchWaiting() {
  while (waiting.length) {
    const batch = waiting.splice(0, BATCH).filter(([, picture]) => picture.isConnected);
    const jpegs = batch.length ? await post("portraits", { fish: batch.map(([fish]) => fish) }) : [];
    if (kept.size > MOST_KEPT) kept.clear();
    batch.forEach(([fish, picture], number) => kept.set(keyOf(fish), (picture.src = `data:image/jpeg;base64,${jpegs[number]}`)));
  }
}
