// Keeps the page true to its URL, by fetching it again.
import { morph } from "./morph.js";

const PAUSE_MS = 1000;
const TIMEOUT_MS = 20_000;
const main = document.querySelector("main");
let timer, inFlight, shownTag;

export async function refresh() {
  clearTimeout(timer);
  inFlight?.abort();
  const own = (inFlight = new AbortController());
  const began = performance.now();
  let answered = true;
  try {
    await load(AbortSignal.any([own.signal, AbortSignal.timeout(TIMEOUT_MS)]));
  } catch {
    answered = false;
  }
  if (own.signal.aborted) return;
  document.getElementById("offline").hidden = answered;
  // A page that is slow to make is asked for less often.
  const pause = answered ? Math.max(PAUSE_MS, 3 * (performance.now() - began)) : PAUSE_MS;
  if (!document.hidden) timer = setTimeout(refresh, pause);
}

async function load(signal) {
  const response = await fetch(location.href, { signal, headers: shownTag ? { "If-None-Match": shownTag } : {} });
  if (response.redirected) return location.assign(response.url); // the login has expired
  if (response.status === 304) return;
  if (response.status >= 500) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  morph(main, page.querySelector("main"));
  shownTag = response.headers.get("ETag");
}

export async function navigate(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  await refresh();
  document.dispatchEvent(new Event("navigated"));
}

export function keepLive() {
  if (!main.hasAttribute("data-live")) return;
  timer = setTimeout(refresh, PAUSE_MS);
  addEventListener("popstate", () => navigate(location.href, { replace: true }));
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-nav]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(link.href);
  });
}
