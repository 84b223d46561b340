// Zoom, pan and contrast. They hold for whichever picture is shown, paused or playing, and redraw nothing.

import { h, within } from "./dom.js";

const [MOST_ZOOM, MOST_CONTRAST, ZOOM_STEP] = [16, 5, 1.5];
const lens = { zoom: 1, x: 0.5, y: 0.5, contrast: 1 };
const root = document.documentElement;
const probe = new OffscreenCanvas(8, 8).getContext("2d", { willReadFrequently: true });

// `x` and `y` are the point of the picture, in shares of it, that lies in the middle of the screen.
function set(change) {
  Object.assign(lens, change);
  lens.zoom = within(lens.zoom, 1, MOST_ZOOM);
  const edge = 0.5 / lens.zoom;
  Object.assign(lens, { x: within(lens.x, edge, 1 - edge), y: within(lens.y, edge, 1 - edge) });
  for (const name of ["zoom", "x", "y"]) root.style.setProperty(`--${name}`, lens[name]);
  root.classList.toggle("contrasted", lens.contrast > 1);
}

export const fit = () => set({ zoom: 1 });
export const lookAt = ([x, y, w, height], size) => set({ x: (x + w / 2) / size[0], y: (y + height / 2) / size[1] });

// Colours spread around the picture's own mean, so that green water stays green and a murky one is not blacked out.
export function matchContrast(picture = document.querySelector(".stage > img")) {
  if (lens.contrast === 1 || !picture?.naturalWidth) return;
  probe.drawImage(picture, 0, 0, 8, 8);
  const { data } = probe.getImageData(0, 0, 8, 8);
  document.querySelectorAll("#contrast [type=linear]").forEach((channel, number) => {
    const mean = data.reduce((sum, value, place) => sum + (place % 4 === number ? value : 0), 0) / 64 / 255;
    const middle = mean + (0.5 - mean) * (1 - 1 / lens.contrast);
    channel.setAttribute("slope", lens.contrast);
    channel.setAttribute("intercept", middle - mean * lens.contrast);
  });
}

function setContrast(contrast) {
  set({ contrast });
  matchContrast();
  for (const slider of document.querySelectorAll(".lens input")) slider.value = contrast;
}

// The wheel zooms at the pointer. A drag with Shift, or with the right or middle button, pans.
export function screen(...children) {
  const element = h(".screen", { oncontextmenu: (event) => event.preventDefault() }, children);
  const area = () => element.querySelector(".stage")?.getBoundingClientRect();
  element.onwheel = (event) => {
    if (!area() || (lens.zoom === 1 && event.deltaY > 0)) return;
    event.preventDefault();
    const { left, top, width, height } = area();
    const zoom = within(lens.zoom * ZOOM_STEP ** within(-event.deltaY / 100, -1, 1), 1, MOST_ZOOM);
    const [x, y, kept] = [(event.clientX - left) / width, (event.clientY - top) / height, lens.zoom / zoom];
    set({ zoom, x: x + (lens.x - x) * kept, y: y + (lens.y - y) * kept });
  };
  element.onpointerdown = (down) => {
    if (!(down.button || down.shiftKey) || !area()) return;
    const [{ width, height }, { x, y }] = [area(), lens];
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (move) => set({ x: x - (move.clientX - down.clientX) / width, y: y - (move.clientY - down.clientY) / height });
    element.onpointerup = () => (element.onpointermove = null);
  };
  return element;
}

const zoomBy = (factor) => () => set({ zoom: lens.zoom * factor });
const widen = () => root.classList.toggle("wide");

// An arrow key pans instead of doing its `task` while Shift is down.
export function orPan(task) {
  return (event) => {
    if (!event.shiftKey || !event.key) return task && task(event);
    const [right, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    set({ x: lens.x + right / 4 / lens.zoom, y: lens.y + down / 4 / lens.zoom });
  };
}

export const lensKeys = [
  ["+", "", zoomBy(ZOOM_STEP)],
  ["=", "", zoomBy(ZOOM_STEP)],
  ["-", "", zoomBy(1 / ZOOM_STEP)],
  ["0", "", fit],
  ["c", "", () => setContrast(lens.contrast < MOST_CONTRAST - 1 ? Math.floor(lens.contrast) + 1.5 : 1)],
  ["w", "", widen],
];

export function lensControls() {
  const button = (text, title, onclick) => h("button", { title, ariaLabel: title, onclick }, text);
  const slider = { type: "range", min: 1, max: MOST_CONTRAST, step: 0.1, value: lens.contrast, oninput: (event) => setContrast(+event.target.value) };
  return h(".lens", {},
    button("−", "Zoom out: -", zoomBy(1 / ZOOM_STEP)), button("+", "Zoom in: + or the wheel. Shift with a drag or an arrow pans", zoomBy(ZOOM_STEP)),
    button("Fit", "Show the whole frame: 0", fit), button("Wide", "Hide or show the side lists: W", widen),
    h("label", { title: "Contrast: C" }, "Contrast", h("input", slider)));
}

set({});
