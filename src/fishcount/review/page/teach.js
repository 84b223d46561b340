// Teaching the model her species, and how well it has learned each.

import { get, survey } from "./api.js";
import { counted, h, speciesName } from "./dom.js";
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
  return h("tr", {},
    h("td", {}, h("button.plain", click(() => show(views.gallery, { species, place: 0 })), speciesName(species))),
    h("td", {}, tracks.toLocaleString("en")), h("td", {}, checked_tracks.toLocaleString("en")),
    h("td", {}, learned?.individuals ?? "–"), h("td", {}, learned?.outcome, h("span.advice", {}, learned?.needs_more && " · needs more examples")));
}

function change([before, after, tracks]) {
  return h("li", {}, `${counted(tracks, "track")}: `, speciesName(before), " → ",
    h("button.plain", click(() => show(views.gallery, { species: after, place: 0 })), speciesName(after)));
}

function render() {
  const { lesson, totals } = data;
  const titles = ["Species", "Tracks", "Checked", "Individuals, at least", "On encounters kept out"];
  return h("section.sheet.scrolls.lesson", {},
    h("h2", {}, "Teach it your species"),
    h("p.quiet", {}, "It learns from the tracks that you named, confirmed or rejected, and names the others. It keeps the species that it knows, and a fish that is like none stays unidentified. Teach again whenever you have checked more."),
    h("button.main", click(start), lesson ? "Teach again" : "Teach"),
    lesson && [
      h("p.note", {}, `On other hours and deployments than it learned from: ${lesson.outcome}.`),
      h("h3", {}, "What the lesson changed"),
      lesson.changes.length ? h("ul.changes", {}, lesson.changes.map(change)) : h("p", {}, "No unchecked track changed."),
    ],
    h("table.numbers", {}, h("tr", {}, titles.map((title) => h("th", {}, title))), totals.map(row)),
    lesson && h("p.quiet", {}, "To use it on other footage, count with ", h("code", {}, `--model ${survey.name}/taught-model`), "."),
    h("p.quiet", {}, "If fish are missed or weed is counted, audit some frames, then let the detector learn from them: ",
      h("code", {}, `fishcount train ${survey.name} --full --minutes 15 -o MODEL`)));
}

export const teach = { title: "Teach", place: {}, load, keys: () => [["Enter", "Teach", start]], render };
