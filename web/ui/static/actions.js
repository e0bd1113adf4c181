// What each button with a data-action or a data-change does.
import { explain } from "./api.js";
import { change } from "./change.js";
import { toast } from "./dialog.js";
import { byID } from "./dom.js";
import { find } from "./finder.js";
import { zoomIn, zoomOut, zoomToFit } from "./graph.js";
import { rangeTargets } from "./grid.js";
import { t } from "./i18n.js";
import { mark, rerun, stop } from "./picks.js";
import { language, theme } from "./preferences.js";
import { targetOf, tickedTargets } from "./ticks.js";

// Gives the instances that a button stands among, and their name.
function subjectOf(button) {
  if (button.closest("#range")) return [rangeTargets(), t("the selection")];
  if (button.closest("#ticked")) return [tickedTargets(), t("the selection")];
  const { dataset } = button.closest("[data-targets], [data-run]");
  if (dataset.targets) return [JSON.parse(dataset.targets), dataset.name];
  return [[targetOf(dataset)], dataset.task || t("the run")];
}

const actions = {
  find,
  language,
  theme,
  zoomIn,
  zoomOut,
  zoomToFit,
  rerun: (button) => rerun(...subjectOf(button)),
  rerunFailed: (button) => rerun(...subjectOf(button), true),
  mark: (button) => mark(...subjectOf(button), "success"),
  markFailed: (button) => mark(...subjectOf(button), "failed"),
  stop: (button) => stop(...subjectOf(button)),
};

export function enableActions() {
  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-action], [data-change]");
    if (!button) return;
    try {
      if (button.dataset.change) await change(JSON.parse(button.dataset.change));
      else await actions[button.dataset.action](button);
    } catch (error) {
      toast(explain(error));
    }
  });
  document.addEventListener("keydown", (event) => {
    const handledElsewhere = event.defaultPrevented || event.target.closest("dialog, input");
    if (event.key === "Escape" && !handledElsewhere) byID("close-panel")?.click();
  });
}
