// Corrections that could not be laid on the present analysis, each to be placed or dropped.

import { get } from "./api.js";
import { NOT_FISH, counted, h, speciesName } from "./dom.js";
import { Frame } from "./frame.js";
import { act, show } from "./shell.js";

const frame = new Frame();
let data;

async function load(place) {
  data = await get("unplaced", place);
  unplaced.place = { place: data.place };
  if (data.fish) frame.set(data, () => true);
}

function keys() {
  const { correction, place, total } = data;
  if (!correction) return [];
  const send = (path, body) => () => act(path, { correction: correction.id, ...body });
  const turn = (to) => to >= 0 && to < total && (() => show(unplaced, { place: to }));
  const own = [
    ["Delete", "Drop it", send("drop")],
    ["V", `Drop all ${correction.in_video} of this video`, correction.in_video > 1 && send("drop", { whole_video: true })],
    ["ArrowDown", "Correction", turn(place + 1)],
    ["ArrowUp", "", turn(place - 1)],
  ];
  if (!data.fish) return own;
  const isShown = !frame.isMissing;
  return frame.keys(
    ["Enter", "It is the chosen fish", isShown && !!frame.chosen?.fish && send("place", { fish: frame.chosen.fish })],
    [["k", "Keep my box", isShown && correction.species !== NOT_FISH && send("place")], ...own],
  );
}

function render() {
  const { correction, place, total } = data;
  if (!correction) return h("p.empty", {}, "Every correction is in force.");
  const said = correction.basis === "duplicate" ? "a duplicate" : speciesName(correction.species);
  const summary = h("aside.species", {},
    h("h2", {}, `${place + 1} of ${counted(total, "correction")} not placed`),
    correction.video && h("p", {}, "You marked this as ", said, ` in ${correction.video}.`),
    h("p", {}, `It is not in force, as ${correction.reason}.`),
    h("p.quiet", {}, data.fish ? "Your box is the dotted one. Choose the fish that you meant, or keep your own box."
      : correction.video ? "Count that video into this survey to have it back." : "Make that correction again if it is missing, and then drop this one."));
  if (!data.fish) return h(".three", {}, summary);
  return h(".three", {}, summary, h("section", {}, h(".heading", {}, h("h2", {}, data.deployment)), frame.screen({ earlier: correction.box })), frame.cards());
}

export const unplaced = { title: "Unplaced", isHidden: true, place: { place: 0 }, load, keys, render };
