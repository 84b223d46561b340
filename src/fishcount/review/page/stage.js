// A picture with boxes on it, and drawing a new box with the mouse or the keys.

import { h, within } from "./dom.js";

export function placed([x, y, w, height], [width, tall]) {
  const share = (part, whole) => `${(100 * part) / whole}%`;
  return { left: share(x, width), top: share(y, tall), width: share(w, width), height: share(height, tall) };
}

export function stage(size, ...children) {
  return h(".stage", { style: { "--shape": size[0] / size[1] } }, children);
}

// A close look at one box of a picture.
export function closeUp(source, [x, y, w, height], size) {
  const side = 1.3 * Math.max(w, 1.5 * height);
  const corner = [side / 2 - x - w / 2, side / 3 - y - height / 2];
  return h(".close-up", {}, h("img", { src: source, alt: "", style: placed([...corner, ...size], [side, side / 1.5]) }));
}

// Calls `drawn` with the box that a drag leaves, in the video's pixels.
export function onDrag(element, size, drawn) {
  const point = (event) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [within((event.clientX - left) / width, 0, 1) * size[0], within((event.clientY - top) / height, 0, 1) * size[1]];
  };
  element.onpointerdown = (down) => {
    if (down.button) return;
    const [x, y] = point(down);
    let box, outline;
    element.onpointermove = (move) => {
      if (!box && Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < 6) return;
      const [right, bottom] = point(move);
      box = [Math.min(x, right), Math.min(y, bottom), Math.abs(right - x), Math.abs(bottom - y)];
      element.setPointerCapture(move.pointerId);
      outline ??= element.appendChild(h(".box.new"));
      Object.assign(outline.style, placed(box, size));
    };
    element.onpointerup = element.onpointercancel = (up) => {
      element.onpointermove = element.onpointerup = null;
      outline?.remove();
      if (box && up.type === "pointerup") drawn(box);
    };
  };
}

// The box after an arrow key has moved it or, with Shift, resized it.
export function nudged(box, event, size) {
  const [axis, way] = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] }[event.key];
  const [step, moved] = [(way * size[0]) / 80, [...box]];
  if (event.shiftKey) moved[axis + 2] = within(box[axis + 2] + step, Math.abs(step), size[axis] - box[axis]);
  else moved[axis] = within(box[axis] + step, 0, size[axis] - box[axis + 2]);
  return moved;
}
