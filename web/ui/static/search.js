// Filters the DAG list as one types. The / key goes to the search box.
import { navigate } from "./live.js";

export function enableSearch() {
  const box = document.getElementById("search");
  if (!box) return;
  const search = (event) => {
    event.preventDefault();
    const url = new URL(location.href);
    url.searchParams.delete("page");
    if (box.value) url.searchParams.set("q", box.value);
    else url.searchParams.delete("q");
    navigate(url, { replace: true });
  };
  box.addEventListener("input", search);
  box.form.addEventListener("submit", search);
  addEventListener("popstate", () => (box.value = new URLSearchParams(location.search).get("q") ?? ""));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, dialog")) return;
    event.preventDefault();
    box.select();
    box.focus();
  });
}
