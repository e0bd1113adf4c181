// Ctrl+K finds a DAG or a task.
import { explain, prefix } from "./api.js";
import { byID, element } from "./dom.js";

const dialog = byID("finder");
const box = byID("finder-text");
const found = byID("found");
const NEIGHBOURS = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" };
let request;
// The latest search, which a key waits for so that it acts on the right list.
let searched;

function choose(option) {
  found.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", option?.id ?? "");
}

async function search() {
  request?.abort();
  request = new AbortController();
  const { signal } = request;
  try {
    const response = await fetch(`${prefix}/search?${new URLSearchParams({ q: box.value })}`, { signal });
    if (response.redirected) return location.reload(); // The login has expired.
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    found.replaceChildren(...page.body.children);
    choose(found.querySelector("a"));
  } catch (error) {
    if (!signal.aborted) found.replaceChildren(element("p", { className: "muted" }, explain(error)));
  }
}

export function find() {
  if (!dialog.open) dialog.showModal();
  box.select();
  searched = search();
}

async function onKey(event) {
  if (event.isComposing) return;
  const step = NEIGHBOURS[event.key];
  if (step) event.preventDefault();
  await searched;
  const chosen = found.querySelector("[aria-selected]");
  if (step) choose(chosen?.[step] ?? chosen);
  else if (event.key === "Enter") chosen?.click();
}

export function enableFinder() {
  if (!dialog) return;
  box.addEventListener("input", () => (searched = search()));
  box.addEventListener("keydown", onKey);
  document.addEventListener("keydown", (event) => {
    if (event.key?.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    find();
  });
}
