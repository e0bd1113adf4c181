// Selects in the grid by pointer and by arrow keys. A cell's run is its column's, and its task its row's.
import { navigate } from "./live.js";

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const SELECTABLE = "#grid td[data-state], #grid th[data-run]";
const heads = () => document.getElementById("run-heads");

function select(cell, options) {
  const { run } = heads().cells[cell.cellIndex].dataset;
  const { task } = cell.parentElement.dataset;
  (cell.querySelector("a") ?? cell).focus();
  navigate(`?${new URLSearchParams(task ? { run, task } : { run })}`, options);
}

// Passes over the gaps where a run lacks a task.
function neighbour(cell, [down, right]) {
  const { rows } = cell.closest("table");
  do {
    cell = rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + right];
  } while (cell && !cell.matches(SELECTABLE));
  return cell;
}

function selected() {
  return document.querySelector("#grid td[aria-selected]") ?? document.querySelector("#grid th.selected");
}

function reveal() {
  const scroller = document.getElementById("grid-scroll");
  // Keeps the name of a day or month in view beside the tasks' names.
  document.documentElement.style.setProperty("--names-width", `${scroller.querySelector("th")?.offsetWidth ?? 0}px`);
  if (matchMedia("(max-width: 900px)").matches) document.querySelector(".panel")?.scrollIntoView({ block: "nearest" });
  else if (selected()) selected().scrollIntoView({ block: "nearest", inline: "nearest" });
  if (!selected()) scroller.scrollLeft = scroller.scrollWidth;
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.closest("dialog")) return;
  if (event.key === "Escape") return document.getElementById("close-panel")?.click();
  const cell = event.target.closest(SELECTABLE);
  if (cell && event.key === "Enter") {
    event.preventDefault();
    select(cell);
  } else if (cell && event.key in STEPS) {
    event.preventDefault();
    const next = neighbour(cell, STEPS[event.key]);
    if (next) select(next, { replace: true });
  }
}

export function enableGrid() {
  if (!document.getElementById("grid")) return;
  reveal();
  document.addEventListener("navigated", reveal);
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", (event) => event.target.matches("#grid td[data-state]") && select(event.target));
}
