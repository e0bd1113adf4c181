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

export const copyOf = (templateID) => part(templateID).content.cloneNode(true);

export function showError(place, error) {
  Object.assign(place, { textContent: error ? explain(error) : "", hidden: !error });
}

// The dialog stays open, with the error, until act succeeds or the person cancels. act is given the note, and
// may give a function to call once the dialog has closed. Without act there is nothing to confirm.
export function ask({ title, text = "", body = [], verb, act, wide = false }) {
  const dialog = part("dialog"), confirm = part("confirm");
  part("dialog-title").textContent = title;
  part("dialog-text").textContent = text;
  part("dialog-body").replaceChildren(...body);
  Object.assign(part("note"), { value: "", hidden: !act });
  Object.assign(confirm, { textContent: verb, disabled: false });
  Object.assign(part("cancel"), { hidden: !act, onclick: () => dialog.close() });
  showError(part("dialog-error"), null);
  dialog.classList.toggle("wide", wide);
  confirm.form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const afterwards = await act?.(part("note").value.trim());
      dialog.close();
      await afterwards?.();
    } catch (error) {
      showError(part("dialog-error"), error);
      confirm.disabled = false;
    }
  };
  dialog.showModal();
  (dialog.querySelector("#dialog-body label input:not([type=checkbox])") ?? confirm).focus();
}
