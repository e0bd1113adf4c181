// The one dialog, which asks before a change, and the toast that says what happened.
import { explain } from "./api.js";
import { byID } from "./dom.js";

const TOAST_MS = 5000;
let toastTimer;

export function toast(text) {
  Object.assign(byID("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byID("toast").hidden = true), TOAST_MS);
}

export function showError(place, error) {
  Object.assign(place, { textContent: error ? explain(error) : "", hidden: !error });
}

// The dialog stays open, with the error, until act succeeds or the person cancels. act is given the note, and
// may give a function to call once the dialog has closed. Without act there is nothing to confirm.
export function ask({ title, text = "", body = [], verb, act, wide = false }) {
  const dialog = byID("dialog");
  const confirm = byID("confirm");
  byID("dialog-title").textContent = title;
  byID("dialog-text").textContent = text;
  byID("dialog-body").replaceChildren(...body);
  Object.assign(byID("note"), { value: "", hidden: !act });
  Object.assign(confirm, { textContent: verb, disabled: false });
  Object.assign(byID("cancel"), { hidden: !act, onclick: () => dialog.close() });
  showError(byID("dialog-error"), null);
  dialog.classList.toggle("wide", wide);
  confirm.form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const afterwards = await act?.(byID("note").value.trim());
      dialog.close();
      await afterwards?.();
    } catch (error) {
      showError(byID("dialog-error"), error);
      confirm.disabled = false;
    }
  };
  dialog.showModal();
  const firstField = dialog.querySelector("#dialog-body label input:not([type=checkbox])");
  (firstField ?? confirm).focus();
}
