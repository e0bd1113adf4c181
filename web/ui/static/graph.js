// Zooms the graph, and pans it by dragging.
const STEP = 1.25;
const part = (id) => document.getElementById(id);
let zoom = 1;

// The zoom is kept on the root, which no refresh touches.
function zoomTo(wanted) {
  const view = part("graph-scroll"), before = zoom;
  if (!view) return;
  const [x, y] = [view.scrollLeft + view.clientWidth / 2, view.scrollTop + view.clientHeight / 2];
  zoom = Math.min(Math.max(wanted, 0.02), 2);
  document.documentElement.style.setProperty("--zoom", zoom);
  view.scrollTo((x * zoom) / before - view.clientWidth / 2, (y * zoom) / before - view.clientHeight / 2);
}

function fitting() {
  const view = part("graph-scroll"), graph = part("graph");
  return graph ? Math.min(1, view.clientWidth / graph.getAttribute("width"), view.clientHeight / graph.getAttribute("height")) : 1;
}

export const zoomIn = () => zoomTo(zoom * STEP);
export const zoomOut = () => zoomTo(zoom / STEP);
export const zoomToFit = () => zoomTo(fitting());

function reveal(block) {
  const node = [".selected", '[data-state="failed"]', ""].map((kind) => document.querySelector(`#graph .node${kind}`)).find(Boolean);
  node?.scrollIntoView({ block, inline: block });
}

export function enableGraph() {
  if (!part("graph")) return;
  if (fitting() > 0.7) zoomToFit();
  else reveal("center");
  document.addEventListener("navigated", () => document.querySelector("#graph .selected") && reveal("nearest"));
  document.addEventListener("mousemove", ({ buttons, target, movementX, movementY }) => {
    if (buttons === 1 && target.matches?.("#graph, #graph .edges *")) part("graph-scroll").scrollBy(-movementX, -movementY);
  });
}
