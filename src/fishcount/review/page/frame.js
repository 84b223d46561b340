// One frame's fish, and correcting them. The MaxN view and the audit are both built on it.

import { address } from "./api.js";
import { NOT_FISH, UNIDENTIFIED, clock, h, percent, speciesName } from "./dom.js";
import { askSpecies } from "./namer.js";
import { play } from "./player.js";
import { act, click, draw, run } from "./shell.js";
import { closeUp, nudged, onDrag, placed, stage } from "./stage.js";

export const stillOf = ({ site, frame_row }) => address("still", { site, frame_row });
export const portraitOf = ({ site, fish }) => address("portrait", { site, fish });
export const named = (fish, species) => fish.map(({ site, fish, species: shown }) => ({ site, fish, species: species ?? shown }));

export class Frame {
  showsBoxes = true;

  // `isSubject` picks the fish that the view is about. They are listed first.
  set(data, isSubject) {
    const isSame = data.site === this.data?.site && data.frame_row === this.data?.frame_row;
    const earlier = isSame && this.chosen?.fish;
    const rank = (one) => (!one.in_view || one.species === NOT_FISH ? 2 : isSubject(one) ? 0 : 1);
    this.data = data;
    this.fish = data.fish.map((one) => ({ ...one, rank: rank(one) })).sort((one, other) => one.rank - other.rank);
    this.chosen = this.fish.find((one) => one.fish === earlier) ?? this.fish[0];
    this.subjects = this.fish.filter((one) => !one.rank);
    this.newBox = null;
    if (isSame) return;
    this.isMissing = false;
    const picture = (this.picture = h("img", { src: stillOf(data), alt: "", draggable: false }));
    picture.onerror = () => {
      this.isMissing ||= picture === this.picture;
      if (picture.isConnected) draw();
    };
  }

  choose(fish) {
    this.chosen = fish;
    draw();
  }

  name(fish, species, basis = "frame") {
    return species && act("name", { fish: named(fish, species), frame_row: this.data.frame_row, basis });
  }

  async add(box) {
    this.newBox = box;
    draw();
    const species = await askSpecies("Which species is the missed fish?", this.data.species);
    this.newBox = null;
    return species ? act("add", { site: this.data.site, frame_row: this.data.frame_row, box, species }) : draw();
  }

  // `own` are the view's keys, which a new box takes over while it is being placed.
  keys(confirm, own) {
    const { chosen, fish, data } = this;
    const set = (change) => (event) => draw(Object.assign(this, change(event)));
    if (this.newBox) {
      const nudge = set((event) => (event.key ? { newBox: nudged(this.newBox, event, data.size) } : {}));
      const arrows = [["ArrowLeft", "Move"], ["ArrowRight", ""], ["ArrowUp", ""], ["ArrowDown", ""]];
      return [
        ["Enter", "Name the new fish", () => this.add(this.newBox)],
        ...arrows.map(([key, label]) => [key, label && "Arrows move it; with Shift they resize it", nudge]),
        ["Escape", "Cancel", set(() => ({ newBox: null }))],
      ];
    }
    const turn = (by) => fish.length > 0 && (() => this.choose(fish.at((fish.indexOf(chosen) + by) % fish.length)));
    const alike = fish.filter((one) => one.species === chosen.species);
    const rename = (some, question) => !!chosen && (async () => this.name(some, await askSpecies(question, chosen.guess)));
    const [width, height] = data.size;
    return [
      confirm,
      ["ArrowRight", "Fish", turn(1)],
      ["ArrowLeft", "", turn(-1)],
      ["n", "Name", rename([chosen], "Which species is this fish?")],
      ["N", "Name alike", rename(alike, `Rename the ${alike.length} in this frame that are “${chosen?.species}”`)],
      ["y", "Take guess", !!chosen?.guess && (() => this.name([chosen], chosen.guess))],
      ["x", "Not a fish", !!chosen && (() => this.name([chosen], NOT_FISH))],
      ["d", "Duplicate", !!chosen && (() => this.name([chosen], NOT_FISH, "duplicate"))],
      ["a", "Add", set(() => ({ newBox: [0.45 * width, 0.45 * height, 0.1 * width, 0.1 * height] }))],
      ["p", "Play", () => play({ ...data, fish: chosen?.fish })],
      ["h", "Boxes", set(() => ({ showsBoxes: !this.showsBoxes }))],
      ...own,
    ];
  }

  flags(one) {
    const isOut = one.rank === 2;
    const doubtful = !isOut && !!one.guess && this.data.species !== UNIDENTIFIED;
    return { current: one === this.chosen, checked: one.basis === "frame", other: one.rank === 1, out: isOut, doubtful };
  }

  // `earlier` is a box of hers that is not in force.
  screen(earlier) {
    const { size, ignored, video, frame, time_s, in_window } = this.data;
    const box = (one, number) =>
      h(".box", { flags: { ...this.flags(one), high: one.box[1] < size[1] / 25 }, style: placed(one.box, size), ...click(() => this.choose(one)) },
        this.isMissing && one.has_portrait && h("img", { src: portraitOf(one), alt: "" }), h("b", {}, number + 1));
    const element = stage(
      size,
      this.isMissing ? h("p", {}, "The footage cannot be read from where it was counted. These are the fish's saved crops.") : this.picture,
      this.showsBoxes && [ignored.map((area) => h(".box.ignored", { style: placed(area, size) })), this.fish.map(box)],
      earlier && h(".box.earlier", { style: placed(earlier, size) }),
      this.newBox && h(".box.new", { style: placed(this.newBox, size) }),
    );
    onDrag(element, size, (drawn) => run(() => this.add(drawn)));
    const caption = `${clock(time_s)}${in_window ? "" : ", outside the sampling window"} · frame ${frame} of ${video}`;
    return [h(".screen", {}, element), h("small.caption", { title: caption }, caption)];
  }

  cards() {
    const source = stillOf(this.data);
    const card = (one, number) =>
      h("li.card", { flags: this.flags(one), ...click(() => this.choose(one)) },
        h("b", {}, number + 1),
        one.has_portrait ? h("img", { src: portraitOf(one), alt: "", loading: "lazy" }) : closeUp(source, one.box, this.data.size),
        h("", {}, one.basis === "duplicate" ? h("span", {}, "duplicate") : speciesName(one.species), h("small", {}, standing(one))));
    return h("aside.fish", {},
      this.chosen && !this.isMissing && closeUp(source, this.chosen.box, this.data.size),
      h("ul.scrolls", {}, this.fish.map(card)),
      h("small", {}, `${this.fish.length ? "" : "Nothing is boxed here. "}Drag on the picture to add a missed fish.`));
  }
}

function standing({ in_view, basis, species, guess, score }) {
  if (!in_view) return "not counted here";
  if (basis) return basis === "crop" ? "named in the gallery" : "✓ checked";
  if (guess) return `perhaps ${guess}, ${percent(score)}`;
  return [UNIDENTIFIED, NOT_FISH].includes(species) ? "not checked" : `${percent(score)} sure`;
}
