// Zooms the graph, and pans it by dragging.
import { byID } from "./dom.js";

const STEP = 1.25;
let zoom = 1;

// The zoom is kept on the root, which no refresh touches.
function zoomTo(wanted) {
  const view = byID("graph-scroll");
  if (!view) return;
  const before = zoom;
  const x = view.scrollLeft + view.clientWidth / 2;
  const y = view.scrollTop + view.clientHeight / 2;
  zoom = Math.min(Math.max(wanted, 0.02), 2);
  document.documentElement.style.setProperty("--zoom", zoom);
  view.scrollTo((x * zoom) / before - view.clientWidth / 2, (y * zoom) / before - view.clientHeight / 2);
}

function zoomThatFits() {
  const view = byID("graph-scroll");
  const graph = byID("graph");
  if (!graph) return 1;
  return Math.min(1, view.clientWidth / graph.getAttribute("width"), view.clientHeight / graph.getAttribute("height"));
}

export const zoomIn = () => zoomTo(zoom * STEP);
export const zoomOut = () => zoomTo(zoom / STEP);
export const zoomToFit = () => zoomTo(zoomThatFits());

function reveal(block) {
  const node = [".selected", '[data-state="failed"]', ""].map((kind) => document.querySelector(`#graph .node${kind}`)).find(Boolean);
  node?.scrollIntoView({ block, inline: block });
}

export function enableGraph() {
  if (!byID("graph")) return;
  if (zoomThatFits() > 0.7) zoomToFit();
  else reveal("center");
  document.addEventListener("navigated", () => {
    if (document.querySelector("#graph .selected")) reveal("nearest");
  });
  document.addEventListener("mousemove", ({ buttons, target, movementX, movementY }) => {
    if (buttons === 1 && target.matches?.("#graph, #graph .edges *")) byID("graph-scroll").scrollBy(-movementX, -movementY);
  });
}
