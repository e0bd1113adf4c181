// The ticked rows of the search for instances.
import { byID } from "./dom.js";
import { t } from "./i18n.js";

const boxes = () => [...document.querySelectorAll("#instances tbody input")];

export function targetOf({ dag, run, task = "", index = -1 }) {
  return { dag_id: dag, dag_run_id: run, task_id: task, map_index: Number(index) };
}

export const tickedTargets = () => boxes().filter((box) => box.checked).map((box) => targetOf(box.closest("tr").dataset));

function recount() {
  const { length } = tickedTargets();
  const all = byID("tick-all");
  byID("ticked-count").textContent = length ? t("{0} selected", length) : "";
  if (all) all.checked = length > 0 && length === boxes().length;
}

function tickAll(checked) {
  for (const box of boxes()) box.checked = checked;
  recount();
}

export function enableTicks() {
  if (!byID("ticked")) return;
  document.addEventListener("change", ({ target }) => (target.id === "tick-all" ? tickAll(target.checked) : recount()));
  document.addEventListener("refreshed", recount);
  document.addEventListener("edited", () => tickAll(false));
}
