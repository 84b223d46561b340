// Teaching the model her species, and how well it has learned each.

import { get, survey } from "./api.js";
import { UNIDENTIFIED, h, percent, speciesName } from "./dom.js";
import { act, click, say, show, views } from "./shell.js";

let data;

async function load() {
  data = await get("lesson");
}

function start() {
  say("Learning from the tracks that you checked…");
  return act("teach");
}

function row({ species, tracks, checked_tracks }) {
  const learned = data.lesson?.species[species];
  const advice = !checked_tracks ? "check a few, or the taught model will not name it" : learned?.needs_more && "needs more examples";
  return h("tr", click(() => show(views.gallery, { species, place: 0 })),
    h("td", {}, speciesName(species)), h("td", {}, tracks.toLocaleString("en")), h("td", {}, checked_tracks.toLocaleString("en")),
    h("td", {}, learned?.accuracy == null ? "–" : percent(learned.accuracy)),
    h("td.advice", {}, species !== UNIDENTIFIED && advice));
}

function render() {
  const { lesson, totals } = data;
  const titles = ["Species", "Tracks", "Checked", lesson ? `Right, on ${lesson.kept_out} kept out` : "Right", ""];
  return h("section.sheet.scrolls.lesson", {},
    h("h2", {}, "Teach it your species"),
    h("p.quiet", {}, "It learns from the tracks that you named, confirmed or rejected, and renames all the others. A fish that is like none of your species stays unidentified. Teach again whenever you have checked more."),
    h("button.main", click(start), lesson ? "Teach again" : "Teach"),
    h("table.numbers", {}, h("tr", {}, titles.map((title) => h("th", {}, title))), totals.map(row)),
    lesson && h("p.note", {},
      lesson.accuracy == null ? "There are too few examples to measure it yet. " : `It was right on ${percent(lesson.accuracy)} of the examples kept out. `,
      "To use it on other footage, count with ", h("code", {}, `--model ${survey.name}/taught-model`), "."));
}

export const teach = { title: "Teach", place: {}, load, keys: () => [["Enter", "Teach", start]], render };
