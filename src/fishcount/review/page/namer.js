// Asking for a species: names complete as they are typed, and a new one is welcome.

import { get } from "./api.js";
import { h, modal, speciesName, within } from "./dom.js";

const SHOWN = 8;
const words = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().split(/[\s_-]+/).filter(Boolean);

// Each typed word must begin a word of the scientific or the common name, so "das aru" finds Dascyllus aruanus.
function choices(known, text, guess) {
  const typed = words(text);
  const fits = ({ species, common }) => typed.every((part) => words(`${species} ${common}`).some((word) => word.startsWith(part)));
  const isExact = ({ species }) => words(species).join(" ") === typed.join(" ");
  const rank = (one) => (isExact(one) ? 0 : one.species === guess ? 1 : 2);
  const found = known.filter(fits).sort((one, other) => rank(one) - rank(other)).slice(0, SHOWN);
  return typed.length && !found.some(isExact) ? [...found, { species: text.trim(), common: "new species" }] : found;
}

// Gives "" if she changes her mind.
export function askSpecies(question, guess) {
  const known = get("species");
  const input = h("input", { placeholder: "Type a name", spellcheck: false, maxLength: 120, ariaLabel: question });
  const list = h("ul", { role: "listbox" });
  const dialog = h("dialog.namer", {}, h("h2", {}, question), input, list, h("small", {}, "↑ ↓ choose · Enter save · Esc cancel"));
  let place = 0;

  async function offer(step = 0) {
    const offered = choices(await known.catch(() => []), input.value, guess);
    place = within(place + step, 0, offered.length - 1);
    const row = ({ species, common }, number) =>
      h("li", { role: "option", flags: { current: number === place }, onclick: () => dialog.close(species) },
        speciesName(species), h("small", {}, common));
    list.replaceChildren(...offered.map(row));
    return offered[place]?.species;
  }

  input.oninput = () => offer(-place);
  input.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    const species = await offer(step);
    if (!step && species) dialog.close(species);
  };
  offer();
  return modal(dialog);
}
