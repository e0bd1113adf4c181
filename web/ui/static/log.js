// <task-log src=".../log/window?..."> shows a log through a few windows of it, so that its size does not matter.
// It opens at the line that the address names, or at the error, or else follows the end until the reader scrolls away.
import { call, explain } from "./api.js";
import { element } from "./dom.js";
import { t } from "./i18n.js";
import { LogSearch } from "./log-search.js";
import { lastError, lineAt, renderLines } from "./log-text.js";

const POLL_MS = 400;
const RETRY_MS = 2000;
const MAX_SHOWN_BYTES = 512 << 10;
const MAX_SHOWN_LINES = 4000;
const MAX_REREAD_BYTES = 4096;
const NEAR_END_PX = 24;

document.head.append(element("link", { rel: "stylesheet", href: new URL("log.css", import.meta.url) }));

function progressText(lastWindow, paused) {
  if (lastWindow.done) return lastWindow.end ? t("End of the log.") : t("The log is empty.");
  return paused ? t("More lines follow.") : t("Following the log…");
}

export class TaskLog extends HTMLElement {
  static observedAttributes = ["src"];

  #button = (id, label, read) => element("button", { id, type: "button", hidden: true, onclick: () => this.#run(read) }, label);
  #text = element("div", { id: "log-text", className: "log-text", onclick: (event) => this.#linkLine(event) });
  #earlier = this.#button("log-earlier", t("Show earlier lines"), this.#readEarlier);
  #later = this.#button("log-later", t("Show later lines"), this.#readLater);
  #toStart = this.#button("log-start", t("Go to the start"), () => this.#readAround(0));
  #toEnd = this.#button("log-end", t("Go to the end"), this.#readEnd);
  #download = element("a", { id: "log-download", download: "" }, t("Download"));
  #view = element(
    "div",
    { className: "log-view", tabIndex: 0, ariaLabel: t("Log"), onscroll: () => this.#scrolled() },
    this.#earlier,
    this.#text,
    this.#later,
  );
  #status = element("span", { id: "log-status", role: "status" });
  #search = new LogSearch(this);
  #resizes = new ResizeObserver(() => this.#keepInPlace());

  // The windows on show, in order and without gaps, each with its node.
  #windows = [];
  #following = true;
  #restarted = false;
  // The line that is picked out, which stays in view until the reader scrolls.
  #anchor;
  #request;
  #timer;

  connectedCallback() {
    this.replaceChildren(
      element("div", { className: "log-bar" }, ...this.#search.controls, this.#download),
      this.#view,
      element("div", { className: "log-bar log-status" }, this.#status, this.#toStart, this.#toEnd),
    );
    for (const event of ["wheel", "touchmove", "keydown", "pointerdown"]) {
      this.#view.addEventListener(event, () => (this.#anchor = undefined), { passive: true });
    }
    this.#resizes.observe(this.#view);
    this.#open();
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    this.#search.reset();
    this.#cancel();
  }

  attributeChangedCallback(_name, before, now) {
    if (before !== null && before !== now && this.isConnected) this.#open();
  }

  route(name) {
    return this.getAttribute("src").replace(/\/window(?=\?)/, name);
  }

  show(offset) {
    this.#run(() => this.#readAround(offset));
  }

  get #attempt() {
    return new URL(this.getAttribute("src"), location).searchParams.get("attempt");
  }

  #open() {
    this.#windows = [];
    this.#restarted = false;
    this.#text.replaceChildren();
    this.#search.reset();
    for (const button of [this.#earlier, this.#later, this.#toStart, this.#toEnd]) button.hidden = true;
    this.#download.href = `${this.route("")}&download=true`;
    this.#status.textContent = t("Loading…");
    const [, attempt, offset] = location.hash.match(/^#log-(\d+)-(\d+)$/) ?? [];
    if (attempt === this.#attempt) this.show(Number(offset));
    else this.#run(this.#readError);
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#request?.abort();
  }

  // Runs one read at a time, repeats it if it fails, and then goes on following.
  async #run(read) {
    this.#cancel();
    this.#request = new AbortController();
    const { signal } = this.#request;
    try {
      await read.call(this);
    } catch (error) {
      if (signal.aborted) return;
      this.#status.textContent = explain(error);
      this.#timer = setTimeout(() => this.#run(read), RETRY_MS);
      return;
    }
    this.#settle();
  }

  #settle() {
    const first = this.#windows[0];
    const last = this.#windows.at(-1);
    // No more is read by itself if the reader has scrolled away, and reading on would push their lines out.
    const paused = !this.#following && (last.more || this.#full());
    const atStart = first.start === 0 || first.dropped;
    this.#earlier.hidden = atStart;
    this.#toStart.hidden = atStart;
    this.#later.hidden = last.done || !paused;
    this.#keepInPlace();
    this.#search.mark();
    const progress = progressText(last, paused);
    this.#status.textContent = this.#restarted ? `${t("Another worker took over, and wrote the log again.")} ${progress}` : progress;
    if (!last.done && !paused) this.#timer = setTimeout(() => this.#run(this.#readLater), POLL_MS);
  }

  async #fetch(query) {
    const part = await call("GET", this.getAttribute("src") + query, undefined, this.#request.signal);
    if (part.worker_away) throw new Error(t("The attempt's worker does not answer. The log goes on when it is back or another takes over."));
    part.node = renderLines(part);
    return part;
  }

  #replace(...parts) {
    this.#windows = parts;
    this.#text.replaceChildren(...parts.map((part) => part.node));
  }

  async #readEnd() {
    this.#replace(await this.#fetch(""));
    this.#following = true;
    this.#anchor = undefined;
  }

  async #readError() {
    await this.#readEnd();
    const [{ failed, start }] = this.#windows;
    if (!failed) return;
    if (lastError(this.#text)) return this.#pick(lastError(this.#text));
    // Much may have been printed after it. One step of a search is as far as it is worth waiting.
    const { offset } = await call("GET", `${this.route("/search")}&q=error&before=${start}`, undefined, this.#request.signal);
    if (offset !== null) await this.#readAround(offset);
  }

  async #readAround(offset) {
    const earlier = await this.#fetch(`&before=${offset}`);
    // The second window starts with the line, unless that is longer than a window.
    const lineStart = earlier.text.endsWith("\n") || earlier.lines.length < 2 ? offset : earlier.lines.at(-1);
    const part = await this.#fetch(`&from=${lineStart}`);
    if (lineStart < offset) {
      earlier.node.lastChild.remove();
      earlier.end = lineStart;
    }
    this.#replace(...(earlier.end === part.start && earlier.text ? [earlier, part] : [part]));
    this.#pick(lineAt(part.node, offset) ?? part.node.firstChild);
  }

  async #readLater() {
    const last = this.#windows.at(-1);
    // A line that was unfinished is read again, so that it is not shown in two pieces.
    const endsMidLine = last.lines.length > 0 && !last.text.endsWith("\n");
    const unfinished = endsMidLine && !last.more && last.end - last.lines.at(-1) < MAX_REREAD_BYTES;
    const part = await this.#fetch(`&from=${unfinished ? last.lines.at(-1) : last.end}`);
    // A task can print faster than anybody reads, so a follower skips to the end.
    if (this.#outdates(part) || (this.#following && part.more)) return this.#readEnd();
    if (part.end === last.end && part.done === last.done) return;
    if (unfinished) {
      last.node.lastChild.remove();
      last.end = last.lines.pop();
    }
    if (last.start === last.end) this.#windows.pop().node.remove();
    this.#windows.push(part);
    this.#text.append(part.node);
    this.#withoutScrolling(() => this.#trim(() => this.#windows.shift()));
  }

  async #readEarlier() {
    const part = await this.#fetch(`&before=${this.#windows[0].start}`);
    if (this.#outdates(part)) return this.#readEnd();
    this.#following = false;
    this.#anchor = undefined;
    this.#windows.unshift(part);
    this.#withoutScrolling(() => this.#text.prepend(part.node));
    this.#trim(() => this.#windows.pop(), () => Object.assign(this.#windows.at(-1), { more: true, done: false }));
  }

  // Offsets hold within one edition of a log.
  #outdates(part) {
    const { edition, end } = this.#windows.at(-1);
    const outdated = part.edition !== edition && end > 0;
    this.#restarted ||= outdated;
    return outdated;
  }

  #full() {
    const lines = this.#windows.reduce((sum, part) => sum + part.lines.length, 0);
    return lines > MAX_SHOWN_LINES || this.#windows.at(-1).end - this.#windows[0].start > MAX_SHOWN_BYTES;
  }

  #trim(take, taken) {
    while (this.#full()) {
      take().node.remove();
      taken?.();
    }
  }

  #pick(line) {
    this.#text.querySelector(".picked")?.classList.remove("picked");
    line?.classList.add("picked");
    this.#anchor = line;
    this.#following = false;
  }

  // A click in a line's margin puts the line, and its attempt, in the address.
  #linkLine({ target, offsetX }) {
    if (!target.matches(".log-line") || offsetX > parseFloat(getComputedStyle(target).paddingLeft)) return;
    this.#pick(target);
    this.#anchor = undefined;
    const link = new URL(location);
    link.searchParams.set("attempt", this.#attempt);
    link.hash = `log-${this.#attempt}-${target.dataset.at}`;
    history.replaceState(history.state, "", link);
    this.#status.textContent = t("The address now leads to this line.");
  }

  // Keeps the same lines in view while text above them comes or goes.
  #withoutScrolling(change) {
    const fromEnd = this.#view.scrollHeight - this.#view.scrollTop;
    change();
    this.#view.scrollTop = this.#view.scrollHeight - fromEnd;
  }

  #keepInPlace() {
    if (this.#following) this.#view.scrollTop = this.#view.scrollHeight;
    else if (this.#anchor) this.#view.scrollTop = this.#anchor.offsetTop - this.#view.clientHeight / 2;
    this.#toEnd.hidden = this.#atEnd();
  }

  #atEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.#view;
    return scrollHeight - scrollTop - clientHeight < NEAR_END_PX && this.#later.hidden;
  }

  #scrolled() {
    this.#following = this.#atEnd();
    this.#toEnd.hidden = this.#following;
  }
}
