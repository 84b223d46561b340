// Playing the seconds around a frame, in a loop, from pictures that the server decodes.

import { address, call } from "./api.js";
import { clock, h, modal } from "./dom.js";
import { placed, stage } from "./stage.js";

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const whole = (rest + part.value).split("\n");
    rest = whole.pop();
    yield* whole.map((line) => JSON.parse(line));
  }
}

// `fish` is the track to pick out.
export async function play({ site, frame_row, fish }) {
  const [screen, caption] = [h(".screen"), h("span", {}, "Decoding…")];
  const help = h("span", {}, "Space pause · ← → step · Esc close");
  const dialog = h("dialog.player", { onclick: () => dialog.close() }, screen, h("p", {}, caption, help));
  const [frames, stop] = [[], new AbortController()];
  let [place, isPlaying, isWhole, timer] = [-1, true, false];

  function step(by) {
    if (!frames.length || (!isWhole && place + by >= frames.length)) return;
    place = (place + by + frames.length) % frames.length;
    const { picture, time_s, fish: boxes, size } = frames[place];
    const outline = (one) => h(".box", { flags: { current: one.fish === fish }, style: placed(one.box, size) });
    screen.replaceChildren(stage(size, picture, boxes.map(outline)));
    caption.textContent = clock(time_s);
  }

  function tick() {
    if (isPlaying) step(1);
    timer = setTimeout(tick, 1000 * (frames[place + 1]?.time_s - frames[place]?.time_s || 0.1));
  }

  async function receive() {
    for await (const frame of lines(await call(address("clip", { site, frame_row }), { signal: stop.signal }))) {
      if (frame.error) throw new Error(frame.error);
      const picture = h("img", { src: `data:image/jpeg;base64,${frame.jpeg}`, alt: "" });
      await picture.decode();
      frames.push({ ...frame, picture });
    }
  }

  dialog.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === " " || by) isPlaying = !by && !isPlaying;
    if (by) step(by);
    if (event.key.toLowerCase() === "p") dialog.close();
  };
  receive().catch((error) => (help.textContent = error.message)).finally(() => (isWhole = true));
  tick();
  await modal(dialog);
  clearTimeout(timer);
  stop.abort();
}
