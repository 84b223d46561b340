import { get, survey } from "./api.js";
import { audit } from "./audit.js";
import { check } from "./check.js";
import { counts } from "./counts.js";
import { crossings } from "./crossings.js";
import { gallery } from "./gallery.js";
import { run, showAddress, showProgress, views } from "./shell.js";
import { species } from "./species.js";
import { teach } from "./teach.js";
import { unplaced } from "./unplaced.js";
import { watch } from "./watch.js";

Object.assign(views, { check, gallery, audit, counts, teach, watch, crossings, species, unplaced });
run(async () => {
  Object.assign(survey, await get("survey"));
  document.title = `${survey.name} · fishcount review`;
  document.getElementById("survey").textContent = survey.name;
  await showAddress(location.hash, survey.sites ? check : counts);
  showProgress();
});
