// Making elements. Strings only ever become text nodes, so no name can become markup.

export function h(kind, properties = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const { style = {}, flags = {}, ...rest } = properties;
  const element = Object.assign(document.createElement(tag || "div"), rest);
  element.classList.add(...classes, ...Object.keys(flags).filter((flag) => flags[flag]));
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const within = (value, low, high) => Math.max(low, Math.min(value, high));

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export const UNIDENTIFIED = "unidentified";
export const NOT_FISH = "not a fish";
export const speciesName = (name) => h([UNIDENTIFIED, NOT_FISH].includes(name) ? "span" : "i", {}, name);

export function facts(pairs) {
  return h("dl.facts", {}, pairs.map(([term, value]) => h("", {}, h("dt", {}, term), h("dd", {}, value))));
}

// Shows a dialog until it is closed, and gives its returnValue.
export function modal(dialog) {
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}
