// Ctrl+K finds a DAG or a task.
import { explain, prefix } from "./api.js";
import { element } from "./dialog.js";

const [dialog, box, found] = ["finder", "finder-text", "found"].map((id) => document.getElementById(id));
let request, searched;

function choose(option) {
  found.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", option?.id ?? "");
}

async function search() {
  request?.abort();
  const { signal } = (request = new AbortController());
  try {
    const response = await fetch(`${prefix}/search?${new URLSearchParams({ q: box.value })}`, { signal });
    if (response.redirected) return location.reload(); // the login has expired
    if (!response.ok) throw new Error(response.statusText);
    found.replaceChildren(...new DOMParser().parseFromString(await response.text(), "text/html").body.children);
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
  const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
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
