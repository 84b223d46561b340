// A shape that she is placing on the picture, by a drag or by the arrow keys, and has not saved yet.

import { h } from "./dom.js";
import { draw } from "./shell.js";
import { boxBetween, countingLine, nudged, placed } from "./stage.js";

export class Sketch {
  // `kind` is "fish", "area" or "line".
  constructor(kind, size, ends) {
    const shares = kind === "line" ? [0.5, 0, 0.5, 1] : [0.45, 0.45, 0.55, 0.55];
    Object.assign(this, { kind, size, ends: ends ?? shares.map((share, place) => share * size[place % 2]) });
  }

  get shape() {
    return this.kind === "line" ? this.ends : boxBetween(this.ends);
  }

  outline() {
    if (this.kind === "line") return countingLine(this.shape, this.size, true);
    return h(".box.new", { flags: { ignored: this.kind === "area" }, style: placed(this.shape, this.size) });
  }

  keys() {
    const nudge = (event) => event.key && draw((this.ends = nudged(this.ends, event, this.size)));
    const label = `Drag on the picture, or move it with the arrows; Shift moves ${this.kind === "line" ? "one end" : "a corner"}`;
    return [["ArrowLeft", label, nudge], ["ArrowRight", "", nudge], ["ArrowUp", "", nudge], ["ArrowDown", "", nudge]];
  }
}
