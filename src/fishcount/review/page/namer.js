// Asking for a species. Only a name that she typed in full or chose from the list is ever saved.

import { get } from "./api.js";
import { h, modal, speciesName, within } from "./dom.js";

const SHOWN = 8;
const SOME_SPECIES = /^(spp?|cf|aff)\.?\d*$/;
const words = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().split(/[\s_-]+/).filter(Boolean);

// Each typed word must begin a word of the scientific or the common name, so "das aru" finds Dascyllus aruanus.
function choices(known, text, guess) {
  const typed = words(text);
  const fits = (one) => typed.every((part) => one.words.some((word) => word.startsWith(part)));
  const is = (name) => typed.length > 0 && words(name).join(" ") === typed.join(" ");
  const found = known.filter(fits).sort((one, other) => (other.species === guess) - (one.species === guess));
  const byCommonName = found.filter(({ common }) => is(common));
  const exact = found.find(({ species }) => is(species)) ?? (byCommonName.length === 1 && byCommonName[0]);
  const others = found.filter((one) => one !== exact).slice(0, SHOWN - 1);
  if (exact) return { offered: [exact, ...others], place: 0 };
  if (!typed.length) return { offered: others, place: -1 };
  // Whole words, as in "Chromis" or "Chaetodon sp", are a name. Parts of words are short for one.
  const isWhole = (part) => SOME_SPECIES.test(part) || found.some((one) => one.words.includes(part));
  const isShort = found.length > 0 && !typed.every(isWhole);
  return { offered: [{ species: text.trim(), common: "as typed" }, ...others], place: isShort ? -1 : 0, inFull: isShort && others[0] };
}

// Gives "" if she changes her mind. With `asTyped`, nothing is matched to a known spelling.
export function askSpecies(question, { guess, typed = "", asTyped = false } = {}) {
  const known = get("completions").then((names) => names.map((one) => ({ ...one, words: words(`${one.species} ${one.common}`) })), () => []);
  const input = h("input", { value: typed, placeholder: "Type a name", spellcheck: false, maxLength: 120, ariaLabel: question, autofocus: true });
  const list = h("ul", { role: "listbox", tabIndex: -1 });
  const dialog = h("dialog.namer", { onclick: (event) => isOutside(event) && dialog.close() },
    h("h2", {}, question), input, list,
    h(".buttons", {}, h("small", {}, "↑ ↓ choose"), h("button", { onclick: () => dialog.close() }, "Cancel"), h("button.main", { onclick: save }, "Save")));
  let picked = null;

  function isOutside({ clientX, clientY, target, detail }) {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    return target === dialog && detail === 1 && (clientX < left || clientX > right || clientY < top || clientY > bottom);
  }

  async function offer(step = 0) {
    const { offered, place, inFull } = choices(await known, input.value, guess);
    if (asTyped && place === 0) offered[0] = { ...offered[0], species: input.value.trim() };
    if (step) picked = within((picked ?? (inFull ? 0 : place)) + step, 0, offered.length - 1);
    const chosen = offered[picked ?? place];
    const row = (one) =>
      h("li", { role: "option", ariaSelected: one === chosen, flags: { current: one === chosen }, onclick: (event) => event.detail < 2 && dialog.close(one.species) },
        speciesName(one.species), h("small", {}, !chosen && one === inFull ? "Enter completes" : one.common));
    list.replaceChildren(...offered.map(row));
    return { chosen, inFull };
  }

  async function save() {
    const { chosen, inFull } = await offer();
    if (chosen) return dialog.close(chosen.species);
    if (inFull) input.value = inFull.species;
    offer();
  }

  input.oninput = () => {
    picked = null;
    offer();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    if (step) offer(step);
    else if (!event.repeat) save();
  };
  offer();
  const answer = modal(dialog);
  input.setSelectionRange(typed.length, typed.length);
  return answer;
}
