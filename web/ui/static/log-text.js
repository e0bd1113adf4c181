// Turns a window of a log into lines, with a terminal's colours. Nothing of the log becomes markup.
import { element } from "./dialog.js";

const ESCAPE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][\w])/g;
// A line of one colour for each character would otherwise stall the page.
const MAX_STYLED_RUNS = 5000;
const FLAGS = { 1: "bold", 2: "dim", 3: "italic", 4: "underline" };
const FLAGS_ENDED = { 22: ["bold", "dim"], 23: ["italic"], 24: ["underline"] };

// The first sixteen follow the theme. Then come a cube of six steps, and greys.
function palette(number) {
  if (number < 16) return `var(--ansi-${number % 8})`;
  if (number >= 232) return `rgb(${Array(3).fill(8 + 10 * (number - 232))})`;
  return `rgb(${[36, 6, 1].map((place) => Math.floor((number - 16) / place) % 6).map((step) => step && 55 + 40 * step)})`;
}

function restyle(style, parameters) {
  const codes = parameters.split(/[;:]/).map(Number);
  while (codes.length) {
    const code = codes.shift();
    const [tens, unit] = [Math.floor(code / 10), code % 10];
    const side = { 3: "color", 9: "color", 4: "ground", 10: "ground" }[tens];
    if (code === 0) style = {};
    else if (FLAGS[code]) style[FLAGS[code]] = true;
    else if (FLAGS_ENDED[code]) FLAGS_ENDED[code].forEach((flag) => delete style[flag]);
    else if (side && unit === 9) delete style[side];
    else if (side && unit === 8) style[side] = codes.shift() === 5 ? palette(codes.shift()) : `rgb(${codes.splice(0, 3)})`;
    else if (side) style[side] = palette(unit);
  }
  return style;
}

function styled(text, { color = "", ground, ...flags }) {
  const run = element("span", { className: Object.keys(flags).map((flag) => `ansi-${flag}`).join(" ") }, text);
  run.style.color = color;
  if (ground) run.style.background = `color-mix(in srgb, ${ground} 25%, transparent)`;
  return run;
}

export function renderLines({ text, lines }) {
  const block = element("div");
  let style = {};
  let runs = 0;
  const add = (line, part) => part && line.append(Object.keys(style).length && runs++ < MAX_STYLED_RUNS ? styled(part, style) : part);
  (text.match(/[^\n]*\n|[^\n]+/g) ?? []).forEach((raw, index) => {
    const line = block.appendChild(element("div", { className: "log-line" }));
    line.dataset.at = lines[index];
    // A progress bar draws over itself, and only its last state counts.
    const shown = raw.replace(/\r+(?=\n|$)/, "").split("\r").at(-1);
    let from = 0;
    for (const escape of shown.matchAll(ESCAPE)) {
      add(line, shown.slice(from, escape.index));
      if (escape[2] === "m") style = restyle(style, escape[1]);
      from = escape.index + escape[0].length;
    }
    add(line, shown.slice(from));
    line.normalize();
  });
  return block;
}

const ERROR = /\b(error|fatal|panic|exception|traceback|not found|denied)\b|[a-z](Error|Exception)\b/i;

// The last line of the task's own that reads like an error.
export function lastError(container) {
  return [...container.querySelectorAll(".log-line")].findLast((line) => ERROR.test(line.textContent) && !line.textContent.startsWith("[medusa]"));
}

export function lineAt(container, offset) {
  return [...container.querySelectorAll(".log-line")].findLast((line) => Number(line.dataset.at) <= offset);
}
