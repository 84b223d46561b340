// Groups of look-alike tracks, each named or rejected with one action.

import { get } from "./api.js";
import { NOT_FISH, UNIDENTIFIED, counted, h, speciesName, within } from "./dom.js";
import { named } from "./frame.js";
import { askSpecies } from "./namer.js";
import { play } from "./player.js";
import { fetchPortraits, portrait } from "./portraits.js";
import { act, click, draw, say, show, views } from "./shell.js";

const FIRST_TILES = 48;
let data, group, cursor, leftOut, tiles, isWhole;

const go = (change) => show(gallery, { ...gallery.place, ...change });
const chosen = () => group.fish.filter((one) => !leftOut.has(one));

async function load(place) {
  if (!data) say("Sorting the tracks by likeness…");
  data = await get("gallery", place);
  gallery.place = { ...place, place: data.place };
  [group, cursor, leftOut, tiles] = [data.groups[data.place - data.first], 0, new Set(), []];
  isWhole = !(group?.fish.length > FIRST_TILES);
}

function name(species) {
  return species && act("name", { fish: named(chosen(), species), basis: "crop", overrule: !!gallery.place.checked });
}

// Hundreds of pictures stay as they are; only their marks change.
function pick(number, toggled = []) {
  const isLeftOut = leftOut.has(toggled[0]);
  for (const one of toggled) leftOut[isLeftOut ? "delete" : "add"](one);
  cursor = within(number, 0, group.fish.length - 1);
  draw();
}

const toggle = (number) => pick(number, [group.fish[number]]);
const toggleRest = (number) => pick(number, group.fish.slice(number));

function only(number) {
  leftOut = new Set(group.fish.filter((_, other) => other !== number));
  pick(number);
}

function keys() {
  const filter = ["c", gallery.place.checked ? "Unchecked" : "Checked", () => go({ checked: !gallery.place.checked, species: null, place: 0 })];
  if (!group) return [filter];
  const [fish, some] = [group.fish[cursor], chosen().length];
  const offered = group.guess ?? (group.species !== UNIDENTIFIED && !gallery.place.checked && group.species);
  const turn = (by) => () => go({ place: Math.max(data.place + by, 0) });
  return [
    ["Enter", group.guess ? "Take guess" : "Confirm", !!(some && offered) && (() => name(offered))],
    ["n", `Name ${some}`, some > 0 && (async () => name(await askSpecies(`Name ${counted(some, "track")}`, group.guess)))],
    ["x", "Not fish", some > 0 && (() => name(NOT_FISH))],
    ["ArrowDown", "Group", turn(1)],
    ["ArrowUp", "", turn(-1)],
    ["PageDown", "", turn(data.groups.length)],
    ["PageUp", "", turn(-data.groups.length)],
    ["ArrowRight", "Track", () => pick(cursor + 1)],
    ["ArrowLeft", "", () => pick(cursor - 1)],
    [" ", "Leave out", () => toggle(cursor)],
    ["l", "Leave out rest", () => toggleRest(cursor)],
    ["o", "Only this", () => only(cursor)],
    ["p", "Play", () => play(fish)],
    ["f", "Frame", () => show(views.check, { site: fish.site, species: fish.species, frame_row: fish.frame_row })],
    filter,
  ];
}

function tile(one, properties) {
  return h(".tile", properties, portrait(one), h("small", {}, one.boxes));
}

function openTiles() {
  return group.fish.slice(0, isWhole ? undefined : FIRST_TILES).map((one, number) => {
    tiles[number] ??= tile(one, click((event) => (event.shiftKey ? toggleRest : toggle)(number)));
    tiles[number].classList.toggle("current", number === cursor);
    tiles[number].classList.toggle("left-out", leftOut.has(one));
    return tiles[number];
  });
}

function groupRow(one, number) {
  const isOpen = one === group;
  return h("li.group", { flags: { open: isOpen }, ...(isOpen ? {} : click(() => go({ place: data.first + number }))) },
    h("", {}, h("h2", {}, speciesName(one.species)), one.guess && h("p.guess", {}, "perhaps ", speciesName(one.guess)),
      h("small", {}, `${counted(one.tracks, "track")} in ${counted(one.deployments, "deployment")}`)),
    h(".tiles", {}, isOpen ? openTiles() : one.fish.map((fish) => tile(fish, {}))));
}

// A large group's first screenful is drawn at once, and the rest when that has its pictures.
async function finish(drawn) {
  await fetchPortraits();
  if (isWhole || group !== drawn) return;
  isWhole = true;
  draw();
}

function render() {
  setTimeout(() => finish(group).catch((error) => say(error.message, true)));
  const { checked, species } = gallery.place;
  const all = Object.values(data.names).reduce((sum, tracks) => sum + tracks, 0);
  const filter = (name, label, tracks) =>
    h("li", { flags: { current: name === (species ?? null) }, ...click(() => go({ species: name, place: 0 })) }, label, h("b", {}, tracks.toLocaleString("en")));
  return h(".two", {},
    h("aside.species", {},
      h("h2", {}, checked ? "Checked tracks" : "Unchecked tracks"),
      h("ul.scrolls", {}, filter(null, h("span", {}, "All"), all),
        Object.entries(data.names).map(([name, tracks]) => filter(name, speciesName(name), tracks))),
      h("p.quiet", {}, "Click a fish to leave it out of its group. The least alike come last, and Shift-click leaves out all from there on. The number on a fish is its frames in view.")),
    h("section", {},
      group ? h("small", {}, `Group ${data.place + 1} of ${data.total.toLocaleString("en")}. Those with the most doubt and the most time in view come first.`)
        : h("p.empty", {}, "There are none."),
      h("ul.scrolls.groups", {}, data.groups.map(groupRow))));
}

export const gallery = { title: "Gallery", place: { place: 0 }, load, keys, render };
