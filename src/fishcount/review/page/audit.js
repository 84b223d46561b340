// Random frames, boxed or not, from which the share of missed fish is estimated.

import { get } from "./api.js";
import { facts, h, percent } from "./dom.js";
import { Frame } from "./frame.js";
import { act } from "./shell.js";

const frame = new Frame();
let data;

async function load() {
  data = await get("audit");
  if (data.fish) frame.set(data, () => true);
}

function keys() {
  const confirm = () => act("audit", { site: data.site, frame_row: data.frame_row });
  return data.fish ? frame.keys(["Enter", "Every fish has a box", !frame.isMissing && frame.showsBoxes && confirm], []) : [];
}

function render() {
  const { frames, fish, missed, low, high } = data.audit;
  const summary = h("aside.species", {},
    h("h2", {}, "How many are missed?"),
    h("p.quiet", {}, "These frames are drawn at random. Add each fish that has no box, reject each box that has no fish, and press Enter."),
    facts([
      ["Frames audited", frames < data.wanted ? `${frames} of ${data.wanted}` : frames],
      ["Fish missed", fish ? [percent(missed / fish), h("small", {}, `${missed} of ${fish}; 95% interval ${percent(low)} to ${percent(high)}`)] : "–"],
    ]),
    frames >= data.wanted && h("p.note", {}, "That is enough for a rough estimate. More frames narrow it."));
  if (!data.fish) return h(".three", {}, summary, h("p.empty", {}, "No frame is left to audit."));
  return h(".three", {}, summary, h("section", {}, h(".heading", {}, h("h2", {}, data.deployment)), frame.screen()), frame.cards());
}

export const audit = { title: "Audit", place: {}, load, keys, render };
