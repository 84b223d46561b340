// The survey's species: renaming or merging one everywhere, and her own checklist.

import { get } from "./api.js";
import { UNIDENTIFIED, counted, h, speciesName } from "./dom.js";
import { askSpecies } from "./namer.js";
import { act, click, run } from "./shell.js";

let data;
const chooser = h("input", { type: "file", hidden: true, onchange: () => run(upload) });

async function load() {
  data = await get("species");
}

async function upload() {
  const [file] = chooser.files;
  const reader = new FileReader();
  await new Promise((onload, onerror) => Object.assign(reader, { onload, onerror }).readAsDataURL(file));
  chooser.value = "";
  await act("checklist", { name: file.name, content: reader.result.split(",")[1] ?? "" });
}

async function rename(old) {
  const name = await askSpecies(`Rename “${old}” everywhere. Another species' name merges the two.`, { typed: old, asTyped: true });
  return name && act("rename", { old, new: name });
}

function row({ species, deployments, tracks }) {
  return h("tr", {}, h("td", {}, speciesName(species)), h("td", {}, deployments), h("td", {}, tracks.toLocaleString("en")),
    h("td", {}, species !== UNIDENTIFIED && h("button.plain", { ariaLabel: `Rename or merge ${species}`, ...click(() => rename(species)) }, "Rename or merge")));
}

function render() {
  return h("section.sheet.scrolls.lesson", {},
    h("h2", {}, "Species"),
    h("p.quiet", {}, "Names complete from your checklist: a CSV or xlsx table with a column of species, or a plain list. ",
      data.checklist > 0 && `Yours has ${counted(data.checklist, "name")}.`),
    h("button.main", { onclick: () => chooser.click() }, "Load a checklist"), chooser,
    h("table.numbers", {}, h("tr", {}, ["Species", "Deployments", "Tracks", ""].map((title) => h("th", {}, title))), data.totals.map(row)));
}

export const species = { title: "Species", place: {}, load, keys: () => [], render };
