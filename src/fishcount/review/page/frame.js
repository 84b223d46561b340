// One frame's fish, and correcting them. Every view that shows a frame is built on it.

import { address, get } from "./api.js";
import { NOT_FISH, UNIDENTIFIED, clock, counted, h, percent, speciesName } from "./dom.js";
import { fit, lensControls, lensKeys, lookAt, matchContrast, orPan, screen } from "./lens.js";
import { askSpecies } from "./namer.js";
import { showing } from "./pace.js";
import { play } from "./playback.js";
import { act, click, draw, run, say } from "./shell.js";
import { Sketch } from "./sketch.js";
import { closeUp, drawn, onDrag, placed, stage } from "./stage.js";

const [SUBJECT, OTHER, OUT, FAINT] = [0, 1, 2, 3];
// The first of two tracks to join, which she takes along to other frames and views.
let toJoin = null;

export const stillOf = ({ site, frame_row }) => address("still", { site, frame_row });
export const portraitOf = ({ site, fish }) => address("portrait", { site, fish });
export const named = (fish, species) => fish.map(({ site, fish }) => ({ site, fish, species }));

export class Frame {
  showsBoxes = true;
  faint = [];

  // `isSubject` picks the fish that the view is about. They are listed first.
  set(data, isSubject, { keepsZoom = false } = {}) {
    const earlier = this.data;
    const steps = data.site === earlier?.site ? Math.abs(data.frame_row - earlier.frame_row) : Infinity;
    const goesOn = steps <= 1 && data.species === earlier.species;
    const rank = (one) => (!one.in_view || one.species === NOT_FISH ? OUT : isSubject(one) ? SUBJECT : OTHER);
    this.data = data;
    this.fish = data.fish.map((one) => ({ ...one, rank: rank(one) })).sort((one, other) => one.rank - other.rank);
    this.subjects = this.fish.filter((one) => one.rank === SUBJECT);
    const distance = (one) => Math.hypot(...one.box.map((side, place) => side - this.added[place]));
    const added = this.added && this.fish.toSorted((one, other) => distance(one) - distance(other))[0];
    // A correction may renumber tracks, so within one frame a fish is known by its box.
    const isChosen = (one) => (steps ? one.fish === this.chosen.fish : `${one.box}` === `${this.chosen.box}`);
    const same = goesOn && this.chosen && this.fish.find(isChosen);
    this.chosen = added || same || this.fish[0];
    this.added = this.sketch = null;
    if (steps) this.faint = [];
    this.fish.push(...this.faint);
    if (toJoin?.site !== data.site) toJoin = null;
    if (!goesOn && !keepsZoom) fit();
    if (steps || this.isMissing) this.loadPicture();
  }

  loadPicture() {
    const picture = (this.picture = h("img", { src: stillOf(this.data), alt: "", draggable: false }));
    this.isMissing = false;
    showing(picture.decode().then(() => matchContrast(picture), () => {
      this.isMissing ||= picture === this.picture;
      if (picture.isConnected) draw();
    }));
  }

  choose(fish) {
    this.chosen = fish;
    lookAt(fish.box, this.data.size);
    draw();
  }

  act(path, body) {
    return act(path, { site: this.data.site, frame_row: this.data.frame_row, ...body });
  }

  name(fish, species) {
    return species && this.act("name", { fish: named(fish, species) });
  }

  // If it is not saved, the box stays, so that Enter asks again.
  async nameSketch(typed) {
    const species = await askSpecies("Which species is the missed fish?", { guess: this.data.species, typed });
    return species ? this.add(this.sketch.shape, species) : this.setSketch(null);
  }

  async add(box, species) {
    say("Following it through the footage…");
    const faint = this.faint;
    [this.added, this.faint] = [box, faint.filter((one) => one.box !== box)];
    await this.act("add", { box, species }).catch((error) => {
      [this.added, this.faint] = [null, faint];
      throw error;
    });
  }

  setSketch(kind, ends) {
    this.sketch = kind && new Sketch(kind, this.data.size, ends);
    draw();
  }

  async toggleFaint() {
    const wereShown = this.faint.length > 0;
    if (!wereShown) say("Looking for faint fish…");
    const boxes = wereShown ? [] : await get("faint", { site: this.data.site, frame_row: this.data.frame_row });
    this.faint = boxes.map((box) => ({ box, rank: FAINT, species: UNIDENTIFIED }));
    this.fish = [...this.fish.filter((one) => one.rank !== FAINT), ...this.faint];
    this.chosen = this.faint[0] ?? this.fish[0];
    say(wereShown ? "" : `${counted(boxes.length, "faint candidate")}. None counts until you accept it.`);
    draw();
  }

  async join() {
    const first = toJoin;
    toJoin = first ? null : this.chosen;
    if (first) return this.act("join", { fish: first.fish, other: this.chosen.fish }).finally(draw);
    say("Now choose the other part of this fish, in any frame, and press J again.");
    draw();
  }

  sketchKeys() {
    const { kind } = this.sketch;
    const save = (everywhere) => () => this.act(kind === "line" ? "line" : "ignore", { shape: this.sketch.shape, everywhere });
    const own = kind === "fish" ? [["Enter", "Name the new fish", () => this.nameSketch()], ["n", "", ({ typed }) => this.nameSketch(typed)]]
      : [["Enter", "Save for this deployment", save(false)], ["e", "Save for every deployment", save(true)]];
    return [...own, ...this.sketch.keys(), ["Escape", "Cancel", () => this.setSketch(null)], ...lensKeys];
  }

  // `own` are the view's keys. A sketch takes over while it is being placed.
  keys(main, own) {
    if (this.sketch) return this.sketchKeys();
    const { chosen, fish, data } = this;
    const isFaint = chosen?.rank === FAINT;
    const ofFish = (task) => !!chosen && !isFaint && task;
    const turn = (by) => fish.length > 0 && (() => this.choose(fish.at((fish.indexOf(chosen) + by) % fish.length)));
    const alike = fish.filter((one) => one.species === chosen?.species && one.rank !== FAINT);
    const rename = (some, question) => async ({ typed }) => {
      const species = await askSpecies(question, { guess: chosen.guess, typed });
      return species && (isFaint ? this.add(chosen.box, species) : this.name(some, species));
    };
    const accepted = data.species ?? UNIDENTIFIED;
    const keys = [
      main,
      ["ArrowRight", "Fish", turn(1)],
      ["ArrowLeft", "", turn(-1)],
      ["n", "Name", !!chosen && rename([chosen], "Which species is this fish?")],
      ["N", "Name alike", ofFish(rename(alike, `Rename the ${alike.length} in this frame that are “${chosen?.species}”`))],
      isFaint ? ["y", `Accept as ${accepted}`, () => this.add(chosen.box, accepted)]
        : ["y", chosen?.guess && "Take guess", !!chosen?.guess && (() => this.name([chosen], chosen.guess))],
      ["x", "Not a fish", ofFish(() => this.name([chosen], NOT_FISH))],
      ["d", "Duplicate", ofFish(() => this.act("duplicate", { fish: chosen.fish }))],
      ["s", "Split", ofFish(() => this.act("split", { fish: chosen.fish }))],
      ["j", toJoin ? "Join to this" : "Join", ofFish(() => this.join())],
      ...(toJoin ? [["Escape", "Do not join", () => draw((toJoin = null), say(""))]] : []),
      ["a", "Add", () => this.setSketch("fish")],
      ["f", "Faint", !this.isMissing && (() => this.toggleFaint())],
      ["p", "Play", () => play({ ...data, track: chosen?.track })],
      ["h", "Boxes", () => draw((this.showsBoxes = !this.showsBoxes))],
      ...own,
      ...lensKeys,
    ];
    return keys.map(([key, label, task]) => [key, label, key.startsWith("Arrow") && task ? orPan(task) : task]);
  }

  flags(one) {
    const doubtful = one.rank < OUT && !!one.guess && this.data.species !== UNIDENTIFIED;
    const kinds = { other: one.rank === OTHER, out: one.rank === OUT, faint: one.rank === FAINT, doubtful };
    return { current: one === this.chosen, checked: !!one.basis && one.basis !== "crop", joining: !!toJoin && one.fish === toJoin.fish, ...kinds };
  }

  // `earlier` is a box of hers that is not in force. With `withNames`, each box says what it is.
  screen({ earlier, withNames } = {}) {
    const { size, video, frame, time_s, in_window } = this.data;
    const label = (one, number) => (withNames && one.rank < OUT && one.species !== UNIDENTIFIED ? `${number + 1} ${one.species}` : number + 1);
    const box = (one, number) =>
      h(".box", { flags: { ...this.flags(one), high: one.box[1] < size[1] / 25 }, style: placed(one.box, size), ...click(() => draw((this.chosen = one))) },
        this.isMissing && one.has_portrait && h("img", { src: portraitOf(one), alt: "" }), h("b", {}, label(one, number)));
    const element = stage(
      size,
      this.isMissing ? h("p", {}, "The footage cannot be read from where it was counted, so this frame cannot be confirmed. These are the fish's saved crops.") : this.picture,
      this.showsBoxes && [drawn(this.data), this.fish.map(box)],
      earlier && h(".box.earlier", { style: placed(earlier, size) }),
      this.sketch?.outline(),
    );
    const kind = this.sketch?.kind ?? "fish";
    onDrag(element, size, (ends) => new Sketch(kind, size, ends).outline(), (ends) => run(() => {
      this.setSketch(kind, ends);
      return kind === "fish" && this.nameSketch();
    }));
    const caption = `${clock(time_s)}${in_window ? "" : ", outside the sampling window"} · frame ${frame} of ${video}`;
    return [screen(element), h(".under", {}, h("small.caption", { title: caption }, caption), lensControls())];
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
      h("ul.scrolls", { tabIndex: -1 }, this.fish.map(card)),
      h("small", {}, `${this.fish.length ? "" : "Nothing is boxed here. "}Drag on the picture to add a missed fish.`));
  }
}

function standing({ rank, in_view, basis, species, guess, score }) {
  if (rank === FAINT) return "faint, and not counted";
  if (!in_view) return "not counted here";
  if (basis) return { crop: "named in the gallery", point: "a point of yours", unlabelled: "not in your labels" }[basis] ?? "named by you";
  if (guess) return `perhaps ${guess}, ${percent(score)}`;
  return [UNIDENTIFIED, NOT_FISH].includes(species) ? "not checked" : `${percent(score)} sure`;
}
