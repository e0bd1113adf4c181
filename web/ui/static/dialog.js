// The one dialog, which asks before a change, and the toast that says what happened.
import { explain } from "./api.js";

const TOAST_MS = 5000;
const part = (id) => document.getElementById(id);
let toastTimer;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function toast(text) {
  Object.assign(part("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (part("toast").hidden = true), TOAST_MS);
}

// The dialog stays open, with the error, until act succeeds or the person cancels.
export function ask({ title, text, body = [], verb, act }) {
  const dialog = part("dialog"), confirm = part("confirm"), problem = part("dialog-error");
  part("dialog-title").textContent = title;
  part("dialog-text").textContent = text;
  part("dialog-body").replaceChildren(...body);
  confirm.textContent = verb;
  problem.hidden = true;
  part("cancel").onclick = () => dialog.close();
  confirm.form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (error) {
      Object.assign(problem, { textContent: explain(error), hidden: false });
    } finally {
      confirm.disabled = false;
    }
  };
  dialog.showModal();
  confirm.focus();
}
