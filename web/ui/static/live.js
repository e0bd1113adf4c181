// Keeps the page true to its URL, by fetching it again whenever the server tells of a change.
import { byID } from "./dom.js";
import { morph } from "./morph.js";

// Ages and heartbeats change with no news.
const AGEING_MS = 10_000;
const MIN_PAUSE_MS = 250;
const TIMEOUT_MS = 20_000;
const main = document.querySelector("main");
let timer;
let inFlight;
let stream;
let streamURL;
// After a refresh the page rests for twice the time that it took, and news that comes meanwhile waits.
let restUntil = 0;
let newsWaiting = false;

// Gives false if a later refresh has taken its place.
export async function refresh() {
  clearTimeout(timer);
  inFlight?.abort();
  const own = new AbortController();
  inFlight = own;
  const began = performance.now();
  let answered = true;
  newsWaiting = false;
  try {
    await load(AbortSignal.any([own.signal, AbortSignal.timeout(TIMEOUT_MS)]));
  } catch {
    answered = false;
  }
  if (own.signal.aborted) return false;
  inFlight = null;
  const took = answered ? performance.now() - began : 0;
  restUntil = performance.now() + Math.max(MIN_PAUSE_MS, 2 * took);
  byID("offline").hidden = answered;
  listen();
  scheduleRefresh();
  return true;
}

function scheduleRefresh() {
  if (inFlight) return;
  clearTimeout(timer);
  if (streamURL) timer = setTimeout(refresh, newsWaiting ? restUntil - performance.now() : AGEING_MS);
}

function onNews() {
  newsWaiting = true;
  scheduleRefresh();
}

async function load(signal) {
  const response = await fetch(location.href, { signal, headers: { "If-None-Match": main.dataset.tag } });
  if (response.redirected) return location.assign(response.url); // The login has expired.
  if (response.status === 304) return;
  if (response.status >= 500) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  morph(main, page.querySelector("main"));
  document.dispatchEvent(new Event("refreshed"));
}

// A hidden tab gives its stream up, since a browser has few connections to a server.
function listen() {
  const wanted = document.hidden ? undefined : main.dataset.events;
  if (wanted === streamURL && stream?.readyState !== EventSource.CLOSED) return;
  stream?.close();
  streamURL = wanted;
  stream = wanted && new EventSource(wanted);
  for (const news of ["open", "change"]) stream?.addEventListener(news, onNews);
  stream?.addEventListener("error", ({ target }) => {
    if (target.readyState === EventSource.CONNECTING) onNews();
  });
}

// typed is set when the page's filters have made the URL, and so need not be set from it.
export async function navigate(url, { replace = false, typed = false } = {}) {
  const address = String(url) === "?" ? location.pathname : String(url);
  if (replace) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  const shown = await refresh();
  if (shown) document.dispatchEvent(new CustomEvent("navigated", { detail: { typed } }));
}

export function keepLive() {
  if (!byID("offline")) return; // Nobody has logged in.
  restUntil = performance.now() + MIN_PAUSE_MS;
  listen();
  scheduleRefresh();
  addEventListener("popstate", () => navigate(location.href, { replace: true }));
  addEventListener("pagehide", () => stream?.close());
  addEventListener("pageshow", listen);
  document.addEventListener("visibilitychange", listen);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-nav]");
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!link || event.defaultPrevented || opensElsewhere) return;
    event.preventDefault();
    navigate(link.getAttribute("href"));
  });
}
