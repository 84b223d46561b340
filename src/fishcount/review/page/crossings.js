// Each crossing of the counting line, with its clip.

import { get } from "./api.js";
import { NOT_FISH, clock, counted, h, speciesName } from "./dom.js";
import { named } from "./frame.js";
import { fit, lensControls, lensKeys } from "./lens.js";
import { askSpecies } from "./namer.js";
import { showing } from "./pace.js";
import { loopAround } from "./playback.js";
import { act, show, views } from "./shell.js";
import { drawn } from "./stage.js";

let data, fish, clip;

function leave() {
  clip = clip?.stop();
}

async function load({ place, unchecked = place == null }) {
  data = await get("crossing", { place, unchecked });
  crossings.place = { place: data.place };
  leave();
  if (!data.total) return showing(Promise.resolve());
  fish = data.fish.find((one) => one.fish === data.crossing.fish);
  fit();
  // She has seen a crossing once its clip has played up to it.
  showing(new Promise((resolve) => {
    const onPicture = ({ frame_row }) => frame_row >= data.frame_row && resolve();
    clip = loopAround(data, { track: fish.track, overlay: () => drawn(data), onPicture, onEnd: resolve });
  }));
}

function keys() {
  if (!data.total) return [["Enter", "Watch, and draw a line", !data.has_line && (() => show(views.watch))]];
  const { site, frame_row, place, total } = data;
  const name = (species) => species && act("name", { fish: named([fish], species), frame_row });
  const turn = (to) => to >= 0 && to < total && (() => show(crossings, { place: to }));
  function confirm() {
    if (clip.isWhole && !clip.pictures.length) throw new Error("Its footage cannot be read, so it cannot be confirmed.");
    const shown = { site, frame_row, species: fish.species, fish: { [fish.fish]: fish.species } };
    return act("confirm-crossing", shown, () => show(crossings, { place, unchecked: true }));
  }
  return [
    ["Enter", "It crossed", !data.crossing.checked && confirm],
    ["n", "Name", async ({ typed }) => name(await askSpecies("Which species is this fish?", { guess: fish.guess, typed }))],
    ["x", "Not a fish", () => name(NOT_FISH)],
    ["s", "It did not cross", () => act("split", { site, frame_row, fish: fish.fish })],
    ["v", "Watch from here", () => show(views.watch, { site, frame_row })],
    ["ArrowDown", "Skip", turn(place + 1)],
    ["ArrowUp", "", turn(place - 1)],
    ...lensKeys,
  ];
}

function render() {
  if (!data.total) return h("p.empty", {}, data.has_line ? "No fish crossed the line." : "No deployment has a counting line. Draw one in Watch.");
  const { direction, checked } = data.crossing;
  return h(".two", {},
    h("aside.species", {},
      h("small", {}, `Crossing ${data.place + 1} of ${data.total}`), h("h2", {}, data.deployment),
      h("p", {}, data.left ? `${counted(data.left, "crossing")} left to check.` : "Every crossing is checked."),
      h("p.quiet", {}, "The arrow on the line points forward. Where a track jumps from one fish to another over the line, say that it did not cross: that splits the track there.")),
    h("section", {},
      h(".heading", {}, h("h2", {}, speciesName(fish.species), h("span.quiet", {}, ` ${direction > 0 ? "forward" : "backward"} at ${clock(data.time_s)}`), checked && " ✓")),
      clip.element,
      h(".under", {}, h("small.caption", {}, `frame ${data.frame} of ${data.video}`), lensControls())));
}

export const crossings = { title: "Crossings", place: {}, load, leave, keys, render };
