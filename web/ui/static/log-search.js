// The search box of a log. The server looks through the whole log, and the browser marks what is on show.
import { call, explain } from "./api.js";
import { element } from "./dialog.js";
import { t } from "./i18n.js";

const MAX_MARKS = 1000;
const foldASCII = (text) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

export class LogSearch {
  #input = element("input", { id: "log-search", type: "search", maxLength: 250, placeholder: t("Search the log"), ariaLabel: t("Search the log") });
  #progress = element("span", { id: "log-found", className: "log-found", role: "status" });
  #log;
  #request;
  #found;

  // log gives its route(name), and can show(offset).
  constructor(log) {
    this.#log = log;
    const step = (id, label, sign, backward) =>
      element("button", { id, type: "button", title: label, ariaLabel: label, onclick: () => this.#find(backward) }, sign);
    this.controls = [this.#input, step("log-previous", t("Previous match"), "↑", true), step("log-next", t("Next match"), "↓", false), this.#progress];
    this.#input.oninput = () => this.reset();
    this.#input.onkeydown = (event) => event.key === "Enter" && !event.isComposing && this.#find(event.shiftKey);
  }

  reset() {
    this.#request?.abort();
    this.#found = undefined;
    this.#progress.textContent = "";
    this.mark();
  }

  // Gives the offset of the next match, or null.
  async seek(text, at, backward, signal) {
    while (at !== null) {
      const answer = await call("GET", `${this.#log.route("/search")}&q=${encodeURIComponent(text)}&${backward ? "before" : "from"}=${at}`, undefined, signal);
      if (answer.offset !== null) return answer.offset;
      at = answer.next;
      this.#progress.textContent = at === null ? "" : t("Searching… {0}%", Math.round(100 * (backward ? 1 - at / answer.size : at / answer.size)));
    }
    return null;
  }

  async #find(backward) {
    const text = this.#input.value;
    if (!text) return;
    this.#request?.abort();
    const { signal } = (this.#request = new AbortController());
    const first = this.#found === undefined;
    const at = backward ? (this.#found ?? Number.MAX_SAFE_INTEGER) : first ? 0 : this.#found + 1;
    try {
      const offset = await this.seek(text, at, backward, signal);
      this.#progress.textContent = offset !== null ? "" : first ? t("No match") : t("No further match");
      if (offset !== null) this.#log.show((this.#found = offset));
    } catch (error) {
      if (!signal.aborted) this.#progress.textContent = explain(error);
    }
  }

  mark() {
    const sought = foldASCII(this.#input.value);
    const ranges = [];
    const texts = document.createTreeWalker(this.#log.querySelector(".log-text") ?? this.#progress, NodeFilter.SHOW_TEXT);
    for (let node; sought && (node = texts.nextNode()); ) {
      const text = foldASCII(node.data);
      for (let at = text.indexOf(sought), marks = 0; at >= 0 && marks++ < MAX_MARKS; at = text.indexOf(sought, at + sought.length)) {
        ranges.push(new StaticRange({ startContainer: node, startOffset: at, endContainer: node, endOffset: at + sought.length }));
      }
    }
    CSS.highlights?.set("log-match", new Highlight(...ranges.slice(0, 20 * MAX_MARKS)));
  }
}
