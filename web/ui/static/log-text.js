// Turns a window of a log into lines, with a terminal's colours. Nothing of the log becomes markup.
import { element } from "./dom.js";

const ESCAPE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][\w])/g;
// A line of one colour for each character would otherwise stall the page.
const MAX_STYLED_RUNS = 5000;
const FLAGS = { 1: "bold", 2: "dim", 3: "italic", 4: "underline" };
const FLAGS_ENDED = { 22: ["bold", "dim"], 23: ["italic"], 24: ["underline"] };
// The tens of a code say whether it colours the text or its background.
const SIDES = { 3: "color", 9: "color", 4: "ground", 10: "ground" };

// The first sixteen follow the theme. Then come a cube of six steps, and greys.
function palette(number) {
  if (number < 16) return `var(--ansi-${number % 8})`;
  if (number >= 232) return `rgb(${Array(3).fill(8 + 10 * (number - 232))})`;
  const steps = [36, 6, 1].map((place) => Math.floor((number - 16) / place) % 6);
  return `rgb(${steps.map((step) => (step === 0 ? 0 : 55 + 40 * step))})`;
}

// Takes the codes that follow 38 or 48: a number in the palette, or red, green and blue.
function takeColour(codes) {
  const mode = codes.shift();
  return mode === 5 ? palette(codes.shift()) : `rgb(${codes.splice(0, 3)})`;
}

function restyle(style, parameters) {
  const codes = parameters.split(/[;:]/).map(Number);
  while (codes.length) {
    const code = codes.shift();
    const unit = code % 10;
    const side = SIDES[Math.floor(code / 10)];
    if (code === 0) style = {};
    else if (FLAGS[code]) style[FLAGS[code]] = true;
    else if (FLAGS_ENDED[code]) FLAGS_ENDED[code].forEach((flag) => delete style[flag]);
    else if (side && unit === 9) delete style[side];
    else if (side && unit === 8) style[side] = takeColour(codes);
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
  function add(line, piece) {
    if (!piece) return;
    const isStyled = Object.keys(style).length > 0 && runs < MAX_STYLED_RUNS;
    if (isStyled) runs++;
    line.append(isStyled ? styled(piece, style) : piece);
  }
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
  const isError = ({ textContent }) => ERROR.test(textContent) && !textContent.startsWith("[medusa]");
  return [...container.querySelectorAll(".log-line")].findLast(isError);
}

export function lineAt(container, offset) {
  return [...container.querySelectorAll(".log-line")].findLast((line) => Number(line.dataset.at) <= offset);
}
