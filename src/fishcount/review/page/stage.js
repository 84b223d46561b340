// A picture with boxes on it, and drawing a new box with the mouse or the keys.

import { h, within } from "./dom.js";

export function placed([x, y, w, height], [width, tall]) {
  const share = (part, whole) => `${(100 * part) / whole}%`;
  return { left: share(x, width), top: share(y, tall), width: share(w, width), height: share(height, tall) };
}

export function stage(size, ...children) {
  return h(".stage", { style: { "--shape": size[0] / size[1] } }, children);
}

// The ignored areas and the counting line.
export function drawn({ ignored, line, size }) {
  return [ignored.map((area) => h(".box.ignored", { style: placed(area, size) })), line && countingLine(line, size)];
}

export function countingLine([x, y, endX, endY], size, isNew = false) {
  const [length, turn] = [Math.hypot(endX - x, endY - y), Math.atan2(endY - y, endX - x)];
  return h(".line", { flags: { new: isNew }, style: { ...placed([x, y, length, 0], size), rotate: `${turn}rad` } }, h("b", { title: "Forward" }, "↑"));
}

// The box between a drag's two ends.
export const boxBetween = ([x, y, endX, endY]) => [Math.min(x, endX), Math.min(y, endY), Math.abs(endX - x), Math.abs(endY - y)];

// A close look at one box of a picture.
export function closeUp(source, [x, y, w, height], size) {
  const side = 1.3 * Math.max(w, 1.5 * height);
  const corner = [side / 2 - x - w / 2, side / 3 - y - height / 2];
  return h(".close-up", {}, h("img", { src: source, alt: "", style: placed([...corner, ...size], [side, side / 1.5]) }));
}

// Calls `dragged` with a drag's two ends, in the video's pixels. `outlineOf` shows them meanwhile.
export function onDrag(element, size, outlineOf, dragged) {
  const point = (event) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [within((event.clientX - left) / width, 0, 1) * size[0], within((event.clientY - top) / height, 0, 1) * size[1]];
  };
  element.onpointerdown = (down) => {
    if (down.button || down.shiftKey) return;
    const start = point(down);
    let ends, outline;
    element.onpointermove = (move) => {
      if (!ends && Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < 6) return;
      ends = [...start, ...point(move)];
      element.setPointerCapture(move.pointerId);
      outline?.remove();
      outline = element.appendChild(outlineOf(ends));
    };
    element.onpointerup = element.onpointercancel = (up) => {
      element.onpointermove = element.onpointerup = null;
      outline?.remove();
      if (ends && up.type === "pointerup") dragged(ends);
    };
  };
}

// A shape's two ends after an arrow key has moved both or, with Shift, the second.
export function nudged(ends, event, size) {
  const [axis, way] = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] }[event.key];
  const moving = event.shiftKey ? [axis + 2] : [axis, axis + 2];
  const places = moving.map((place) => ends[place]);
  const step = within((way * size[0]) / 80, -Math.min(...places), size[axis] - Math.max(...places));
  return ends.map((value, place) => (moving.includes(place) ? value + step : value));
}
