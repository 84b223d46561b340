// Playing footage from pictures that the server decodes, so that every codec plays in every browser.

import { post } from "./api.js";
import { UNIDENTIFIED, clock, h, modal, sleep } from "./dom.js";
import { matchContrast, screen } from "./lens.js";
import { say } from "./shell.js";
import { placed, stage } from "./stage.js";

const [AHEAD, AROUND_S] = [25, 2];

export class Playback {
  element = screen();
  pictures = [];
  place = -1;
  isPaused = false;
  showsBoxes = true;

  // `request` is the server's `Playing`. Options: `loops`, `track` to pick out, `overlay()`, `onPicture`, `onEnd`.
  constructor(request, options) {
    Object.assign(this, options);
    this.receive({ name: crypto.randomUUID(), ...request }).catch((error) => this.fail(error.message)).finally(() => (this.isWhole = true));
    this.play();
  }

  get shown() {
    return this.pictures[this.place];
  }

  stop() {
    this.isStopped = true;
  }

  fail(message) {
    if (!this.isStopped) say(message, true);
    if (!this.pictures.length) this.element.replaceChildren(h("p", {}, message));
  }

  async receive(request) {
    while (!this.isStopped) {
      if (!this.loops && this.pictures.length - this.place > AHEAD) await sleep(20);
      else {
        for (const one of await post("play", request)) {
          if (one.is_end) return;
          if (one.error) this.fail(one.error);
          else await this.take(one);
        }
        // Should the server have dropped this playback, it goes on from here.
        request.start_s = (this.pictures.at(-1)?.time_s ?? request.start_s) + 1e-3;
      }
    }
  }

  async take({ jpeg, ...about }) {
    const picture = h("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: "", draggable: false });
    await picture.decode();
    this.pictures.push({ ...about, picture });
  }

  async play() {
    for (let due = performance.now(); !this.isStopped; ) {
      const next = this.pictures[this.place + 1];
      if (!next && this.isWhole && !this.isPaused && (!this.loops || !this.shown)) return this.onEnd?.();
      if (this.isPaused || !(next || this.isWhole)) {
        await sleep(10);
        due = performance.now();
        continue;
      }
      due = Math.max(due + 1000 * (next?.wait_s ?? 0.5), performance.now() - 100);
      await sleep(due - performance.now());
      if (!this.isStopped && !this.isPaused) this.step(1);
    }
  }

  step(by) {
    if (!this.pictures.length) return;
    this.place = (this.place + by + this.pictures.length) % this.pictures.length;
    if (!this.loops) this.place -= this.pictures.splice(0, this.place).length;
    const { picture, fish, size } = this.shown;
    const box = ({ track, species, box }) =>
      h(".box", { flags: { current: track === this.track, other: this.track != null && track !== this.track }, style: placed(box, size) },
        species !== UNIDENTIFIED && h("b", {}, species));
    this.element.replaceChildren(stage(size, picture, this.showsBoxes && [this.overlay?.(), fish.map(box)]));
    matchContrast(picture);
    this.onPicture?.(this.shown);
  }
}

export function loopAround({ site, time_s }, options) {
  return new Playback({ site, start_s: time_s - AROUND_S, end_s: time_s + AROUND_S }, { loops: true, ...options });
}

// The seconds around a moment, in a dialog. `track` is the fish to pick out.
export async function play({ site, time_s, track }) {
  const caption = h("span", {}, "Decoding…");
  const clip = loopAround({ site, time_s }, { track, onPicture: (shown) => (caption.textContent = clock(shown.time_s)) });
  const close = h("button", { onclick: () => dialog.close() }, "Close");
  const dialog = h("dialog.player", { tabIndex: -1 }, clip.element, h("p", {}, caption, h("span", {}, "Space pause · ← → step · Esc ", close)));
  dialog.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === " " || by) {
      event.preventDefault();
      clip.isPaused = !!by || !clip.isPaused;
    }
    if (by) clip.step(by);
    if (event.key.toLowerCase() === "p") dialog.close();
  };
  await modal(dialog);
  clip.stop();
}
