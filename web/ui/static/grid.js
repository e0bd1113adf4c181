// Selects in the grid by pointer and by arrow keys. A cell's run is its column's, and its task its row's.
import { byID } from "./dom.js";
import { t } from "./i18n.js";
import { navigate } from "./live.js";
import { targetOf } from "./ticks.js";

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const CELL = "#grid td[data-state]";
const SELECTABLE = `${CELL}, #grid th[data-run]`;
const nameOf = (cell) => ({ run: byID("run-heads").cells[cell.cellIndex].dataset.run, task: cell.parentElement.dataset.task });
// A range is kept as the names of two corners, since a refresh may move its cells.
let range = null;
// The cell on which the mouse button went down.
let pressed = null;

function cellNamed({ run, task }) {
  const column = [...byID("run-heads").cells].findIndex((head) => head.dataset.run === run);
  return [...byID("grid").tBodies[0].rows].find((row) => row.dataset.task === task)?.cells[column];
}

function rangeCells() {
  const corners = range && byID("run-heads") ? range.map(cellNamed) : [];
  if (!corners[0] || !corners[1]) return [];
  const span = (indexOf) => [Math.min(...corners.map(indexOf)), Math.max(...corners.map(indexOf)) + 1];
  const rows = [...byID("grid").rows].slice(...span((cell) => cell.parentElement.rowIndex));
  const cells = rows.flatMap((row) => [...row.cells].slice(...span((cell) => cell.cellIndex)));
  return cells.filter((cell) => cell.dataset.state);
}

export const rangeTargets = () => rangeCells().map((cell) => targetOf({ dag: byID("runs").dataset.dag, ...nameOf(cell) }));

function setRange(corners) {
  if (!byID("range") || !(range || corners)) return;
  range = corners;
  const cells = rangeCells();
  for (const cell of document.querySelectorAll("#grid .in-range")) cell.classList.remove("in-range");
  for (const cell of cells) cell.classList.add("in-range");
  byID("range-count").textContent = cells.length ? t("{0} selected", cells.length) : "";
}

function focus(cell) {
  if (cell.matches("td")) cell.tabIndex = 0;
  (cell.querySelector("a") ?? cell).focus();
}

function select(cell, options) {
  const { run, task } = nameOf(cell);
  const query = new URLSearchParams(byID("grid").dataset.around);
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
  const { rows } = byID("grid");
  do {
    cell = rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + right];
  } while (cell && !cell.matches(SELECTABLE));
  return cell;
}

function reveal() {
  const selected = document.querySelector(`${CELL}[aria-selected]`) ?? document.querySelector("#grid th.selected");
  const panel = document.querySelector(".panel");
  const isNarrow = matchMedia("(max-width: 900px)").matches;
  if (isNarrow && panel) panel.scrollIntoView({ block: "nearest" });
  else if (selected) selected.scrollIntoView({ block: "nearest", inline: "nearest" });
  else byID("grid-scroll").scrollLeft = byID("grid-scroll").scrollWidth;
}

function onKey(event) {
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
  if (hasModifier || event.target.closest("dialog")) return;
  if (event.key === "Escape") return setRange(null);
  const cell = event.target.closest(SELECTABLE);
  if (!cell || !(event.key === "Enter" || event.key in STEPS)) return;
  event.preventDefault();
  const next = event.key === "Enter" ? cell : neighbour(cell, STEPS[event.key]);
  if (!next) return;
  if (!event.shiftKey) {
    select(next, { replace: next !== cell });
  } else if (next.matches(CELL)) {
    extendTo(next);
    focus(next);
  }
}

function onCell(type, handle) {
  document.addEventListener(type, (event) => {
    if (event.target.matches?.(CELL)) handle(event.target, event);
  });
}

export function enableGrid() {
  if (!byID("grid")) return;
  reveal();
  onCell("click", (cell, event) => (event.shiftKey ? extendTo(cell) : select(cell)));
  onCell("mousedown", (cell) => (pressed = cell));
  onCell("mouseover", (cell, event) => {
    const dragging = event.buttons === 1 && pressed?.isConnected;
    if (dragging) setRange([nameOf(pressed), nameOf(cell)]);
  });
  document.addEventListener("mouseup", () => (pressed = null));
  document.addEventListener("keydown", onKey);
  document.addEventListener("navigated", reveal);
  document.addEventListener("refreshed", () => setRange(range));
  document.addEventListener("edited", () => setRange(null));
}
