// Deployments against species, as they stand now.

import { get } from "./api.js";
import { h } from "./dom.js";
import { click, pressable, show, views } from "./shell.js";

let data;

async function load(place) {
  data = await get("counts", place);
  counts.place = { first: data.first };
}

function keys() {
  const turn = (first) => first >= 0 && first < data.total && (() => show(counts, { first }));
  return [
    ["Enter", "Check the next MaxN", () => show(views.check, { isNext: true })],
    ["ArrowLeft", "Earlier deployments", turn(data.first - data.page)],
    ["ArrowRight", "Later deployments", turn(data.first + data.page)],
  ];
}

function row({ deployment, status, site, all_fish, left, cells }) {
  const cell = ({ max_n, perhaps, checked }, column) =>
    h(`td.n${Math.min(32 - Math.clz32(max_n), 5)}`, (max_n || perhaps ? pressable : click)(() => show(views.check, { site, species: data.species[column] })),
      max_n ? h("b", {}, max_n, checked && "✓") : max_n, perhaps && h("small", {}, ` (${perhaps})`));
  return h("tr", {},
    h("th", {}, cells ? h("button.plain", { title: "Watch it", ...click(() => show(views.watch, { site })) }, deployment) : deployment, status !== "ok" && h("span.fault", {}, ` ${status}`)),
    cells ? [h("td", {}, left || "✓"), h("td", {}, h("b", {}, all_fish)), cells.map(cell)]
      : h("td.failed", { colSpan: data.species.length + 2 }, "not counted"));
}

function render() {
  const columns = ["Left to check", "All fish", ...data.species].map((name) => h("th.up", {}, h("span", {}, name)));
  return h("section.sheet.scrolls", {},
    h("h2", {}, "MaxN by deployment", h("span.quiet", {}, ` ${data.first + 1} to ${data.first + data.rows.length} of ${data.total}`)),
    h("p.quiet", {}, "Click a number for its frame. ✓ you confirmed its frame; (3) MaxN if doubtful fish are given their best guess; a blank is not known."),
    h("table.matrix", {}, h("tr", {}, h("th", {}, "Deployment"), columns), data.rows.map(row)));
}

export const counts = { title: "Counts", place: {}, load, keys, render };
