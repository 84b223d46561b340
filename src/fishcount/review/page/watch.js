// A whole deployment: playing it, correcting any paused frame, and drawing its window, ignored areas and line.

import { get, survey } from "./api.js";
import { clock, h, within } from "./dom.js";
import { Frame } from "./frame.js";
import { lensControls, lensKeys } from "./lens.js";
import { pager, pagerKeys } from "./pager.js";
import { Playback } from "./playback.js";
import { act, click, draw, run, show } from "./shell.js";
import { drawn } from "./stage.js";

const [SPEEDS, JUMP_S] = [[0.5, 1, 2, 4, 8, 16], 10];
const frame = new Frame();
const clockText = h("small.caption");
const seekBar = h("input", { type: "range", min: 0, max: 1, step: 0.0001, ariaLabel: "Place in the deployment" });
let data, playback, [speed, skipsEmpty] = [1, false];

function leave() {
  watch.place.frame_row = playback?.shown?.frame_row ?? watch.place.frame_row;
  playback = playback?.stop();
}

async function load(place) {
  if (!survey.sites) throw new Error("No deployment of this survey could be counted.");
  leave();
  const earlierSite = data?.site;
  data = await get("watch", { site: 0, ...place });
  watch.place = { site: data.site, frame_row: data.frame_row };
  frame.set(data, () => true, { keepsZoom: data.site === earlierSite });
  seekBar.value = data.frame_row / data.frames;
}

function start(start_s = data.frame_row < data.frames - 1 ? data.time_s : 0) {
  playback?.stop();
  const onPicture = ({ time_s, frame_row }) => {
    clockText.textContent = `${clock(time_s)} of ${clock(data.duration_s)}`;
    if (!seekBar.matches(":active")) seekBar.value = frame_row / data.frames;
  };
  const options = { showsBoxes: frame.showsBoxes, overlay: () => drawn(data), onPicture, onEnd: () => run(pause) };
  const last = document.querySelector(".screen .stage");
  playback = new Playback({ site: data.site, start_s, speed, skips_empty: skipsEmpty }, options);
  playback.element.append(last ?? "");
  draw();
}

// A pause stops at the nearest analysed frame, so that whatever she sees there can be corrected.
const here = () => ({ site: data.site, frame_row: playback?.shown?.frame_row ?? data.frame_row });
const pause = () => show(watch, here());

async function seek(place) {
  const wasPlaying = !!playback;
  await show(watch, { site: data.site, ...place });
  if (wasPlaying) start();
}

function change(settings) {
  ({ speed = speed, skipsEmpty = skipsEmpty } = settings);
  return playback ? start(playback.shown?.time_s) : draw();
}

seekBar.onchange = () => run(() => seek({ share: +seekBar.value }));

function keys() {
  const faster = (by) => () => change({ speed: SPEEDS[within(SPEEDS.indexOf(speed) + by, 0, SPEEDS.length - 1)] });
  const rows = Math.ceil((JUMP_S * data.frames) / data.duration_s);
  const jump = (way) => () => seek({ frame_row: within(here().frame_row + way * rows, 0, data.frames - 1) });
  const moving = [
    ["ArrowUp", "", jump(-1)],
    ["ArrowDown", `${JUMP_S} s on`, jump(1)],
    ["<", "", faster(-1)],
    [">", "", faster(1)],
    ["k", "", () => change({ skipsEmpty: !skipsEmpty })],
  ];
  const hide = () => (frame.showsBoxes = playback.showsBoxes = !frame.showsBoxes);
  if (playback) return [[" ", "Pause", pause], ...moving, ["h", "Boxes", hide], ...lensKeys];
  const { site, time_s, ignored, line } = data;
  return frame.keys([" ", "Play on", () => start()], [
    ...moving,
    ...pagerKeys(watch, data),
    ["i", "", () => act("window", { site, start_s: time_s })],
    ["o", "", () => act("window", { site, end_s: time_s + 1e-3 })],
    ["g", "", () => frame.setSketch("area")],
    ["G", "", ignored.length > 0 && (() => act("ignore", { site, shape: null }))],
    ["l", "", () => frame.setSketch("line")],
    ["L", "", !!line && (() => act("line", { site, shape: null }))],
    ["W", "", !data.is_watched && (() => act("watched", { site }))],
  ]);
}

function settings() {
  const tasks = Object.fromEntries(keys().map(([key, , task]) => [key, task]));
  const button = (key, label) => h("button", { disabled: !tasks[key], ...click(tasks[key]) }, h("kbd", {}, /[A-Z]/.test(key) ? `⇧${key}` : key.toUpperCase()), label);
  return h("aside.species.settings", {}, pager(watch, data),
    h("h3", {}, "Window", h("small", {}, ` ${data.window_s.map(clock).join(" to ")}`)), button("i", "Start here"), button("o", "End here"),
    h("h3", {}, "Ignored areas"), button("g", "Draw one"), button("G", "Remove all"),
    h("h3", {}, "Counting line"), button("l", "Draw it"), button("L", "Remove it"),
    h("h3", {}, "Watched"), data.is_watched ? h("p", {}, "✓ You have watched all of it.") : button("W", "I have watched it all"));
}

function timeline() {
  const most = Math.max(1, ...data.over_time.map(([, fish]) => fish));
  const [from, to] = data.window.map((frame_row) => `${(100 * frame_row) / data.frames}%`);
  const bars = data.over_time.map(([, fish]) => h("", { style: { "--height": `${(100 * fish) / most}%` } }));
  return h(".timeline", { title: "All fish over time. What is shaded lies outside the window.", style: { "--from": from, "--to": to } }, h(".over-time", {}, bars), seekBar);
}

function render() {
  const speedButton = (one) => h("button", { flags: { current: one === speed }, title: "Slower and faster: < >", ...click(() => change({ speed: one })) }, `${one}×`);
  const skip = h("button", { flags: { current: skipsEmpty }, ariaPressed: skipsEmpty, title: "K", ...click(() => change({ skipsEmpty: !skipsEmpty })) }, "Skip empty");
  return h(".three", {},
    settings(),
    h("section", {},
      h(".heading", {}, h("button.main", click(() => (playback ? pause() : start())), playback ? "Pause" : "Play"), h(".peaks", {}, SPEEDS.map(speedButton), skip)),
      playback ? [playback.element, h(".under", {}, clockText, lensControls())] : frame.screen({ withNames: true }),
      timeline()),
    playback ? h("aside.fish", {}, h("small", {}, "Pause to correct a fish, or to add one.")) : frame.cards());
}

export const watch = { title: "Watch", place: {}, load, leave, keys, render };
