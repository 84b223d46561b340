// Groups of look-alike tracks. One group, or several, is named or rejected with one action.

import { get } from "./api.js";
import { NOT_FISH, UNIDENTIFIED, counted, h, speciesName, within } from "./dom.js";
import { named } from "./frame.js";
import { askSpecies } from "./namer.js";
import { showing } from "./pace.js";
import { play } from "./playback.js";
import { fetchPortraits, portrait } from "./portraits.js";
import { clearSelection, isLeftOut, isSelected, leaveOut, select, selectedGroups, tracksOf } from "./selection.js";
import { act, click, draw, pressable, say, show, views } from "./shell.js";

const FIRST_TILES = 48;
let data, group, cursor, tiles, isWhole, isNew;

const go = (change) => show(gallery, { ...gallery.place, ...change });
const chosen = () => tracksOf(group).filter((one) => !isLeftOut(one));

async function load(place) {
  if (!data) say("Sorting the tracks by likeness…");
  const earlier = group?.key;
  data = await get("gallery", place);
  gallery.place = { ...place, place: data.place };
  [group, tiles, isNew] = [data.groups[data.place - data.first], [], true];
  cursor = group && group.key === earlier ? Math.min(cursor, group.fish.length - 1) : 0;
  isWhole = !(group?.fish.length > FIRST_TILES);
}

function name(species) {
  const all = tracksOf(group);
  const next = () => {
    clearSelection(all);
    return go();
  };
  return species && act("name", { fish: named(chosen(), species), basis: "crop", overrule: !!gallery.place.checked }, next);
}

// Hundreds of pictures stay as they are; only their marks change.
function pick(number, toggled = []) {
  if (toggled.length) leaveOut(toggled, !isLeftOut(toggled[0]));
  cursor = within(number, 0, group.fish.length - 1);
  draw();
}

const toggle = (number) => pick(number, [group.fish[number]]);
const toggleRest = (number) => pick(number, group.fish.slice(number));

function only(number) {
  leaveOut(group.fish, true);
  toggle(number);
}

async function toggleGroup(place) {
  if (place !== data.place) await go({ place });
  select(group, !isSelected(group));
  draw();
}

function switchList() {
  clearSelection();
  return go({ checked: !gallery.place.checked, species: null, place: 0 });
}

function keys() {
  const filter = ["c", gallery.place.checked ? "Unchecked" : "Checked", switchList];
  if (!group) return [filter];
  const [fish, some, several] = [group.fish[cursor], chosen().length, selectedGroups()];
  const offered = !several && (group.guess ?? (group.species !== UNIDENTIFIED && !gallery.place.checked && group.species));
  const question = `Name ${counted(some, "track")}${several ? ` of ${counted(several, "group")}` : ""}`;
  // With Shift, the groups at both ends of the step are selected.
  const turn = (by) => async ({ shiftKey }) => {
    if (shiftKey) select(group, true);
    await go({ place: Math.max(data.place + by, 0) });
    if (shiftKey) draw(select(group, true));
  };
  return [
    ["Enter", group.guess ? "Take guess" : "Confirm", !!(some && offered) && (() => name(offered))],
    ["n", question, some > 0 && (async ({ typed }) => name(await askSpecies(question, { guess: group.guess, typed })))],
    ["x", "Not fish", some > 0 && (() => name(NOT_FISH))],
    ["ArrowDown", "Group", turn(1)],
    ["ArrowUp", "", turn(-1)],
    ["PageDown", "", turn(data.groups.length)],
    ["PageUp", "", turn(-data.groups.length)],
    ["s", isSelected(group) ? "Unselect group" : "Select group", () => toggleGroup(data.place)],
    ["Escape", several > 0 && "Select none", () => draw(clearSelection())],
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
  return h(".tile", { flags: { "left-out": isLeftOut(one) }, ...properties }, portrait(one), h("small", {}, one.boxes));
}

function openTiles() {
  return group.fish.slice(0, isWhole ? undefined : FIRST_TILES).map((one, number) => {
    tiles[number] ??= tile(one, click((event) => (event.shiftKey ? toggleRest : toggle)(number)));
    tiles[number].classList.toggle("current", number === cursor);
    tiles[number].classList.toggle("left-out", isLeftOut(one));
    return tiles[number];
  });
}

function groupCard(one, number) {
  const [isOpen, place] = [one === group, data.first + number];
  const tick = h("button.select", { role: "checkbox", ariaChecked: isSelected(one), ariaLabel: "Select this group", tabIndex: -1, ...click(() => toggleGroup(place)) }, isSelected(one) && "✓");
  return h("li.group", { flags: { open: isOpen, selected: isSelected(one), large: one.tracks > one.fish.length || one.tracks > 6 }, ...(isOpen ? {} : click(() => go({ place }))) },
    h(".about", {}, tick, h("", {}, h("h2", {}, one.guess ? h("span.guess", {}, "perhaps ", speciesName(one.guess)) : speciesName(one.species)),
      h("small", {}, counted(one.tracks, "track"), one.deployments > 1 && ` in ${one.deployments} deployments`))),
    h(".tiles", {}, isOpen ? openTiles() : one.fish.map((fish) => tile(fish, {}))));
}

// A large group's first screenful is drawn at once, and the rest when that has its pictures.
async function finish(drawn) {
  await fetchPortraits();
  if (isWhole || group !== drawn || !tiles[0]?.isConnected) return;
  isWhole = true;
  draw();
}

function render() {
  const finished = Promise.resolve().then(() => finish(group)).catch((error) => say(error.message, true));
  if (isNew) showing(finished);
  isNew = false;
  const { checked, species } = gallery.place;
  const all = Object.values(data.names).reduce((sum, tracks) => sum + tracks, 0);
  const filter = (name, label, tracks) =>
    h("li", { flags: { current: name === (species ?? null) }, ...pressable(() => go({ species: name, place: 0 })) }, label, h("b", {}, tracks.toLocaleString("en")));
  return h(".two", {},
    h("aside.species", {},
      h("h2", {}, checked ? "Checked tracks" : "Unchecked tracks"),
      h("ul.scrolls", {}, filter(null, h("span", {}, "All"), all),
        Object.entries(data.names).map(([name, tracks]) => filter(name, speciesName(name), tracks))),
      h("p.quiet", {}, "Tick several groups to name them together. Click a fish to leave it out; the least alike come last, and Shift-click leaves out all from there on. The number on a fish is its frames in view.")),
    h("section", {},
      group ? h("small", {}, `Group ${data.place + 1} of ${data.total.toLocaleString("en")}. Those with the most doubt and the most time in view come first.`)
        : h("p.empty", {}, "There are none."),
      h("ul.scrolls.groups", { tabIndex: -1 }, data.groups.map(groupCard))));
}

export const gallery = { title: "Gallery", place: { place: 0 }, load, keys, render };
