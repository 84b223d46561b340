// Going from one deployment to the next, and from one frame to the next, within a view.

import { survey } from "./api.js";
import { h, within } from "./dom.js";
import { click, show } from "./shell.js";

export const visit = (view, site) => site >= 0 && site < survey.sites && (() => show(view, { site }));
const step = (view, { frame_row, frames }, by) => () => show(view, { ...view.place, frame_row: within(frame_row + by, 0, frames - 1) });

export function pagerKeys(view, data) {
  return [["[", "", visit(view, data.site - 1)], ["]", "", visit(view, data.site + 1)], [",", "", step(view, data, -1)], [".", "", step(view, data, 1)]];
}

export function pager(view, { site, deployment }) {
  const arrow = (text, title, task) => h("button", { disabled: !task, title, ariaLabel: title, ...click(task) }, text);
  return [
    h(".pager", {}, h("small", {}, `Deployment ${site + 1} of ${survey.sites}`),
      arrow("‹", "Previous deployment: [", visit(view, site - 1)), arrow("›", "Next deployment: ]", visit(view, site + 1))),
    h("h2", {}, deployment),
  ];
}
