// <task-log src="..."> shows a log through a few windows of it, so that its size does not matter.
// It opens at the end and follows it until the reader scrolls away.
import { call, explain } from "./api.js";
import { element } from "./dialog.js";

const POLL_MS = 400;
const RETRY_MS = 2000;
const MAX_HELD_BYTES = 512 << 10;
const NEAR_END_PX = 24;
const TERMINAL_ESCAPE = /\x1b\[[0-?]*[ -/]*[@-~]/g;

export class TaskLog extends HTMLElement {
  static observedAttributes = ["src"];

  #text = element("pre", { id: "log-text" });
  #earlier = element("button", { id: "log-earlier", hidden: true, onclick: () => this.#run(this.#readEarlier) }, "Show earlier lines");
  #later = element("button", { id: "log-later", hidden: true, onclick: () => this.#run(this.#readLater) }, "Show later lines");
  #toEnd = element("button", { id: "log-end", hidden: true, onclick: () => this.#run(this.#readEnd) }, "Go to the end");
  #view = element("div", { className: "log-view", tabIndex: 0, onscroll: () => this.#scrolled() }, this.#earlier, this.#text, this.#later);
  #status = element("p", { id: "log-status", className: "log-status", role: "status" });
  #resizes = new ResizeObserver(() => this.#keepAtEnd());

  // The windows on show, in order and without gaps, each with its text node.
  #windows = [];
  #following = true;
  #restarted = false;
  #request;
  #timer;

  connectedCallback() {
    this.replaceChildren(this.#view, this.#toEnd, this.#status);
    this.#resizes.observe(this.#view);
    this.#open();
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    this.#cancel();
  }

  attributeChangedCallback(_name, before) {
    if (before !== null && this.isConnected) this.#open();
  }

  #open() {
    this.#windows = [];
    this.#restarted = false;
    this.#text.replaceChildren();
    this.#earlier.hidden = this.#later.hidden = this.#toEnd.hidden = true;
    this.#status.textContent = "Loading…";
    this.#run(this.#readEnd);
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#request?.abort();
  }

  // Runs one read at a time, repeats it if it fails, and then goes on following.
  async #run(read) {
    this.#cancel();
    const { signal } = (this.#request = new AbortController());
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
    const last = this.#windows.at(-1);
    const held = !this.#following && (last.more || this.#heldBytes() >= MAX_HELD_BYTES);
    this.#earlier.hidden = this.#windows[0].start === 0 || Boolean(this.#windows[0].dropped);
    this.#later.hidden = last.done || !held;
    this.#keepAtEnd();
    const progress = last.done ? (last.end ? "End of the log." : "The log is empty.") : held ? "More lines follow." : "Following the log…";
    this.#status.textContent = (this.#restarted ? "Another worker took over, and wrote the log again. " : "") + progress;
    if (!last.done && !held) this.#timer = setTimeout(() => this.#run(this.#readLater), POLL_MS);
  }

  async #fetch(query) {
    const part = await call("GET", this.getAttribute("src") + query, undefined, this.#request.signal);
    if (part.worker_away) throw new Error("The attempt's worker does not answer. The log goes on when it is back or another takes over.");
    part.node = new Text(part.text.replace(TERMINAL_ESCAPE, "").replace(/\r(?!\n|$)/g, "\n"));
    return part;
  }

  async #readEnd() {
    const part = await this.#fetch("");
    this.#windows = [part];
    this.#text.replaceChildren(part.node);
    this.#following = true;
  }

  async #readLater() {
    const last = this.#windows.at(-1);
    const part = await this.#fetch(`&from=${last.end}`);
    // A task can print faster than anybody reads, so a follower skips to the end.
    if (this.#outdates(part) || (this.#following && part.more)) return this.#readEnd();
    if (last.start === last.end) this.#windows.pop().node.remove();
    this.#windows.push(part);
    this.#text.append(part.node);
    this.#holdingPlace(() => this.#trim(() => this.#windows.shift()));
  }

  async #readEarlier() {
    const part = await this.#fetch(`&before=${this.#windows[0].start}`);
    if (this.#outdates(part)) return this.#readEnd();
    this.#following = false;
    this.#windows.unshift(part);
    this.#holdingPlace(() => this.#text.prepend(part.node));
    this.#trim(() => this.#windows.pop(), () => (this.#windows.at(-1).more = true));
  }

  // Offsets hold within one edition of a log.
  #outdates(part) {
    const { edition, end } = this.#windows.at(-1);
    const outdated = part.edition !== edition && end > 0;
    this.#restarted ||= outdated;
    return outdated;
  }

  #heldBytes() {
    return this.#windows.at(-1).end - this.#windows[0].start;
  }

  #trim(take, taken) {
    while (this.#heldBytes() > MAX_HELD_BYTES) {
      take().node.remove();
      taken?.();
    }
  }

  // Keeps the same lines in view while text above them comes or goes.
  #holdingPlace(change) {
    const fromEnd = this.#view.scrollHeight - this.#view.scrollTop;
    change();
    this.#view.scrollTop = this.#view.scrollHeight - fromEnd;
  }

  #keepAtEnd() {
    if (this.#following) this.#view.scrollTop = this.#view.scrollHeight;
    this.#toEnd.hidden = this.#following;
  }

  #scrolled() {
    const { scrollHeight, scrollTop, clientHeight } = this.#view;
    this.#following = scrollHeight - scrollTop - clientHeight < NEAR_END_PX && this.#later.hidden;
    this.#toEnd.hidden = this.#following;
  }
}
