// The reader's choices, kept in cookies so that the server renders each page by them.
import { prefix } from "./api.js";

const YEAR_S = 365 * 24 * 3600;
const root = document.documentElement;

function remember(name, value) {
  document.cookie = `medusa_${name}=${value}; path=${prefix}/; max-age=${YEAR_S}; samesite=lax`;
}

export function rememberZone() {
  remember("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
}

export function theme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  remember("theme", root.dataset.theme);
}

export function language() {
  remember("language", root.lang === "en" ? "zh-Hans" : "en");
  location.reload();
}
