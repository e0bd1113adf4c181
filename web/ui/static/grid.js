// Selects in the grid by pointer and by arrow keys. A cell's run is its column's, and its task its row's.
import { t } from "./i18n.js";
import { navigate } from "./live.js";
import { targetOf } from "./ticks.js";

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const CELL = "#grid td[data-state]";
const SELECTABLE = `${CELL}, #grid th[data-run]`;
const part = (id) => document.getElementById(id);
const nameOf = (cell) => ({ run: part("run-heads").cells[cell.cellIndex].dataset.run, task: cell.parentElement.dataset.task });
// A range is held by the names of two corners, since a refresh may move its cells.
let range = null, pressed = null;

function cellNamed({ run, task }) {
  const column = [...part("run-heads").cells].findIndex((head) => head.dataset.run === run);
  return [...part("grid").tBodies[0].rows].find((row) => row.dataset.task === task)?.cells[column];
}

function rangeCells() {
  const corners = range && part("run-heads") ? range.map(cellNamed) : [];
  if (!corners[0] || !corners[1]) return [];
  const span = (indexOf) => [Math.min(...corners.map(indexOf)), Math.max(...corners.map(indexOf)) + 1];
  const rows = [...part("grid").rows].slice(...span((cell) => cell.parentElement.rowIndex));
  return rows.flatMap((row) => [...row.cells].slice(...span((cell) => cell.cellIndex))).filter((cell) => cell.dataset.state);
}

export const rangeTargets = () => rangeCells().map((cell) => targetOf({ dag: part("runs").dataset.dag, ...nameOf(cell) }));

function setRange(corners) {
  if (!part("range") || !(range || corners)) return;
  range = corners;
  const cells = rangeCells();
  for (const cell of document.querySelectorAll("#grid .in-range")) cell.classList.remove("in-range");
  for (const cell of cells) cell.classList.add("in-range");
  part("range-count").textContent = cells.length ? t("{0} selected", cells.length) : "";
}

function focus(cell) {
  if (cell.matches("td")) cell.tabIndex = 0;
  (cell.querySelector("a") ?? cell).focus();
}

function select(cell, options) {
  const { run, task } = nameOf(cell), query = new URLSearchParams(part("grid").dataset.around);
  query.set("run", run);
  if (task) query.set("task", task);
  setRange(null);
  focus(cell);
  navigate(`?${query}`, options);
}

function extendTo(cell) {
  const anchor = range?.[0] ?? nameOf(document.querySelector(`${CELL}[aria-selected]`) ?? cell);
  setRange([anchor, nameOf(cell)]);
}

// Passes over the gaps where a run lacks a task.
function neighbour(cell, [down, right]) {
  const { rows } = part("grid");
  do {
    cell = rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + right];
  } while (cell && !cell.matches(SELECTABLE));
  return cell;
}

function reveal() {
  const selected = document.querySelector(`${CELL}[aria-selected]`) ?? document.querySelector("#grid th.selected");
  if (matchMedia("(max-width: 900px)").matches && document.querySelector(".panel")) document.querySelector(".panel").scrollIntoView({ block: "nearest" });
  else if (selected) selected.scrollIntoView({ block: "nearest", inline: "nearest" });
  else part("grid-scroll").scrollLeft = part("grid-scroll").scrollWidth;
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.closest("dialog")) return;
  if (event.key === "Escape") return setRange(null);
  const cell = event.target.closest(SELECTABLE);
  if (!cell || !(event.key === "Enter" || event.key in STEPS)) return;
  event.preventDefault();
  const next = event.key === "Enter" ? cell : neighbour(cell, STEPS[event.key]);
  if (next && !event.shiftKey) select(next, { replace: next !== cell });
  else if (next?.matches(CELL)) {
    extendTo(next);
    focus(next);
  }
}

export function enableGrid() {
  if (!part("grid")) return;
  reveal();
  const onCell = (type, handle) => document.addEventListener(type, (event) => event.target.matches?.(CELL) && handle(event.target, event));
  onCell("click", (cell, event) => (event.shiftKey ? extendTo(cell) : select(cell)));
  onCell("mousedown", (cell) => (pressed = cell));
  onCell("mouseover", (cell, event) => event.buttons === 1 && pressed?.isConnected && setRange([nameOf(pressed), nameOf(cell)]));
  document.addEventListener("mouseup", () => (pressed = null));
  document.addEventListener("keydown", onKey);
  document.addEventListener("navigated", reveal);
  document.addEventListener("refreshed", () => setRange(range));
  document.addEventListener("edited", () => setRange(null));
}
