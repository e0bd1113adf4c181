// A form with data-filter keeps its fields in the URL, as one types. The / key goes to its first box.
import { navigate } from "./live.js";

function apply({ target: field }) {
  if (!field.closest("[data-filter]")) return;
  const url = new URL(location.href);
  const value = field.type === "checkbox" && !field.checked ? "" : field.value;
  for (const name of ["page", "skip", "attempt", "expand", field.name]) url.searchParams.delete(name);
  if (value) url.searchParams.set(field.name, value);
  navigate(url, { replace: field.type === "search", typed: true });
}

export function enableFilters() {
  document.addEventListener("input", apply);
  document.addEventListener("submit", (event) => {
    if (event.target.matches("[data-filter]")) event.preventDefault();
  });
  document.addEventListener("navigated", ({ detail }) => {
    if (!detail.typed) document.querySelector("[data-filter]")?.reset();
  });
  document.addEventListener("keydown", (event) => {
    const box = document.querySelector("[data-filter] [type=search]");
    if (event.key !== "/" || !box || event.target.closest("input, textarea, dialog")) return;
    event.preventDefault();
    box.focus();
    box.select();
  });
}
