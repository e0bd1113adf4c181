// The search box of a log. The server looks through the whole log, and the browser marks what is on show.
import { call, explain } from "./api.js";
import { element } from "./dom.js";
import { t } from "./i18n.js";

const MAX_MARKS = 1000;
const foldASCII = (text) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

export class LogSearch {
  #input = element("input", {
    id: "log-search",
    type: "search",
    maxLength: 250,
    placeholder: t("Search the log"),
    ariaLabel: t("Search the log"),
  });
  #progress = element("span", { id: "log-found", className: "log-found", role: "status" });
  #log;
  #request;
  #found;

  // log gives its route(name), and can show(offset).
  constructor(log) {
    this.#log = log;
    const step = (id, label, sign, backward) =>
      element("button", { id, type: "button", title: label, ariaLabel: label, onclick: () => this.#find(backward) }, sign);
    const previous = step("log-previous", t("Previous match"), "↑", true);
    const next = step("log-next", t("Next match"), "↓", false);
    this.controls = [this.#input, previous, next, this.#progress];
    this.#input.oninput = () => this.reset();
    this.#input.onkeydown = (event) => {
      if (event.key === "Enter" && !event.isComposing) this.#find(event.shiftKey);
    };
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
      const url = `${this.#log.route("/search")}&q=${encodeURIComponent(text)}&${backward ? "before" : "from"}=${at}`;
      const answer = await call("GET", url, undefined, signal);
      if (answer.offset !== null) return answer.offset;
      at = answer.next;
      const searched = backward ? 1 - at / answer.size : at / answer.size;
      this.#progress.textContent = at === null ? "" : t("Searching… {0}%", Math.round(100 * searched));
    }
    return null;
  }

  #startOfSearch(backward) {
    if (this.#found === undefined) return backward ? Number.MAX_SAFE_INTEGER : 0;
    return backward ? this.#found : this.#found + 1;
  }

  async #find(backward) {
    const text = this.#input.value;
    if (!text) return;
    this.#request?.abort();
    this.#request = new AbortController();
    const { signal } = this.#request;
    const first = this.#found === undefined;
    try {
      const offset = await this.seek(text, this.#startOfSearch(backward), backward, signal);
      if (offset === null) {
        this.#progress.textContent = first ? t("No match") : t("No further match");
        return;
      }
      this.#progress.textContent = "";
      this.#found = offset;
      this.#log.show(offset);
    } catch (error) {
      if (!signal.aborted) this.#progress.textContent = explain(error);
    }
  }

  mark() {
    const sought = foldASCII(this.#input.value);
    const ranges = [];
    const texts = document.createTreeWalker(this.#log.querySelector(".log-text") ?? this.#progress, NodeFilter.SHOW_TEXT);
    while (sought && texts.nextNode()) {
      const node = texts.currentNode;
      const text = foldASCII(node.data);
      let at = text.indexOf(sought);
      for (let marks = 0; at >= 0 && marks < MAX_MARKS; marks++) {
        ranges.push(new StaticRange({ startContainer: node, startOffset: at, endContainer: node, endOffset: at + sought.length }));
        at = text.indexOf(sought, at + sought.length);
      }
    }
    CSS.highlights?.set("log-match", new Highlight(...ranges.slice(0, 20 * MAX_MARKS)));
  }
}
