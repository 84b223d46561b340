import { get, survey } from "./api.js";
import { audit } from "./audit.js";
import { check } from "./check.js";
import { counts } from "./counts.js";
import { gallery } from "./gallery.js";
import { run, show, showProgress, views } from "./shell.js";
import { teach } from "./teach.js";
import { unplaced } from "./unplaced.js";

Object.assign(views, { check, gallery, audit, counts, teach, unplaced });
document.body.ariaBusy = "false";
run(async () => {
  Object.assign(survey, await get("survey"));
  document.title = `${survey.name} · fishcount review`;
  document.getElementById("survey").textContent = survey.name;
  await show(views[location.hash.slice(1)] ?? (survey.sites ? check : counts));
  showProgress();
});
