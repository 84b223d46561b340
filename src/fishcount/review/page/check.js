// The frames that decide each MaxN.

import { get, survey } from "./api.js";
import { UNIDENTIFIED, clock, h, speciesName } from "./dom.js";
import { Frame, stillOf } from "./frame.js";
import { pager, pagerKeys, visit } from "./pager.js";
import { act, click, pressable, show, views } from "./shell.js";

const frame = new Frame();
let data;

const go = (place) => show(check, { site: data.site, species: data.species, ...place });

async function load({ isNext = false, ...place }) {
  if (!survey.sites) throw new Error("No deployment of this survey could be counted.");
  data = ((isNext || place.site == null) && (await get("next-check", place))) || (await get("check", { site: 0, ...place }));
  check.place = { site: data.site, species: data.species, frame_row: data.frame_row };
  frame.set(data, (one) => one.species === data.species || one.guess === data.species);
  frame.picture.decode().then(prefetch, () => {});
}

// The next frame is decoded while she looks at this one.
async function prefetch() {
  const next = data.counts.find((row) => row.left && row.species !== data.species);
  const place = { site: next ? data.site : data.site + 1, species: next?.species };
  if (place.site < survey.sites) get("check", place).then((view) => (new Image().src = stillOf(view)), () => {});
}

function confirm() {
  const place = { site: data.site, species: data.species };
  const fish = Object.fromEntries(frame.subjects.map(({ fish, species }) => [fish, species]));
  return act("confirm", { ...place, frame_row: data.frame_row, fish }, async () => {
    await ((await get("next-check", place)) ? show(check, { ...place, isNext: true }) : show(views.counts));
  });
}

function keys() {
  const row = data.counts.findIndex(({ species }) => species === data.species);
  const turn = (by) => (data.counts[row + by] ? () => go({ species: data.counts[row + by].species }) : visit(check, data.site + by));
  const peak = data.peaks[(data.peaks.findIndex(({ frame_row }) => frame_row === data.frame_row) + 1) % data.peaks.length];
  return frame.keys(["Enter", "Confirm", frame.subjects.length > 0 && !frame.isMissing && frame.showsBoxes && confirm], [
    ["v", "Watch from here", () => show(views.watch, { site: data.site, frame_row: data.frame_row })],
    ["m", "Peak", !!peak && (() => go({ frame_row: peak.frame_row }))],
    ["ArrowDown", "Skip", turn(1)],
    ["ArrowUp", "", turn(-1)],
    ...pagerKeys(check, data),
  ]);
}

function stays() {
  const choose = (stay) => act("stay", { site: data.site, stay }, () => show(check, { site: data.site }));
  const row = ({ start_s, end_s, frame_row, chosen }, stay) =>
    h("p", {}, `${clock(start_s)} to ${clock(end_s)}`, h("br"), h("button", click(() => go({ frame_row })), "Look"), " ",
      chosen ? "✓ counted" : h("button", click(() => choose(stay)), "Count this"));
  return h(".note.stays", {}, "The camera rests at different places. Which one counts?", data.stays.map(row));
}

function deployment() {
  const row = ({ species, max_n, perhaps, left }) =>
    h("li", { flags: { current: species === data.species, left }, ...pressable(() => go({ species })) },
      h("span.tick", { title: left ? "left to check" : "checked" }, left ? "" : "✓"), speciesName(species),
      perhaps && h("small", { title: "MaxN by best guesses" }, `(${perhaps})`), h("b", {}, max_n));
  const unnamed = data.counts.find(({ species }) => species === UNIDENTIFIED)?.tracks ?? 0;
  const isMostlyUnnamed = 2 * unnamed > data.counts.reduce((sum, { tracks }) => sum + tracks, 0);
  return h("aside.species", {},
    pager(check, data),
    data.stays.length > 0 && stays(),
    h("ul.scrolls", {}, data.counts.map(row)),
    !data.counts.length && h("p.quiet", {}, "No fish were found here."),
    isMostlyUnnamed && h("p.note", {}, "Most fish here have no name. It is quickest to name a few groups in the Gallery, then Teach."));
}

function render() {
  const here = frame.subjects.filter(({ species }) => species === data.species).length;
  const doubts = frame.subjects.length - here;
  const most = Math.max(1, ...data.over_time.map(([, fish]) => fish));
  const nearest = data.over_time.reduce((best, bar) => (Math.abs(bar[0] - data.frame_row) < Math.abs(best[0] - data.frame_row) ? bar : best));
  const peak = ({ frame_row, fish, doubtful, time_s }) =>
    h("button", { flags: { current: frame_row === data.frame_row }, ...click(() => go({ frame_row })) },
      h("b", {}, fish), doubtful > 0 && ` + ${doubtful}?`, ` at ${clock(time_s)}`);
  const bar = ([frame_row, fish]) =>
    h("", { flags: { current: frame_row === nearest[0] }, style: { "--height": `${(100 * fish) / most}%` }, ...click(() => go({ frame_row })) });
  return h(".three", {},
    deployment(),
    h("section", {},
      h(".heading", {},
        h("h2", {}, speciesName(data.species), h("span.quiet", {}, ` ${here} in this frame`, doubts > 0 && `, and ${doubts} doubtful`)),
        h(".peaks", {}, data.peaks.map(peak))),
      frame.screen(),
      h(".over-time", { title: "This species over time. Click to go there; the keys , and . step by a frame." }, data.over_time.map(bar))),
    frame.cards());
}

export const check = { title: "MaxN", place: {}, load, keys, render };
