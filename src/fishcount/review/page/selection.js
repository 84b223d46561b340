// The gallery's selected groups and left-out tracks. They last until she names them, through any detour or reload.

import { survey } from "./api.js";

const keyOf = ({ site, fish }) => `${site}/${fish}`;
let state;

function now() {
  if (state) return state;
  const { leftOut = [], groups = [] } = JSON.parse(sessionStorage.getItem(survey.edition)) ?? {};
  return (state = { leftOut: new Set(leftOut), groups: new Map(groups) });
}

const keep = () => sessionStorage.setItem(survey.edition, JSON.stringify({ leftOut: [...now().leftOut], groups: [...now().groups] }));

export const isLeftOut = (fish) => now().leftOut.has(keyOf(fish));
export const isSelected = (group) => now().groups.has(group.key);
export const selectedGroups = () => now().groups.size;

export function leaveOut(fish, isOut) {
  for (const one of fish) now().leftOut[isOut ? "add" : "delete"](keyOf(one));
  keep();
}

// A group is selected while it is open, so these are the tracks that she has seen.
export function select(group, isIn) {
  now().groups[isIn ? "set" : "delete"](group.key, group.fish.map(({ site, fish }) => ({ site, fish })));
  keep();
}

// The tracks of the selected groups or, if there are none, of the open one.
export const tracksOf = (open) => (selectedGroups() ? [...now().groups.values()].flat() : open.fish);

export function clearSelection(named = []) {
  now().groups.clear();
  leaveOut(named, false);
}
