// The form that starts a backfill. Its preview is a dry run of the same request.
import { call, prefix } from "./api.js";
import { element, showError } from "./dialog.js";
import { read } from "./fields.js";
import { t } from "./i18n.js";

const MAX_LISTED = 500;
const TYPING_MS = 300;
const part = (id) => document.getElementById(id);
const form = part("backfill-form");
const taskBoxes = () => [...form.querySelectorAll("#task-picker .well input")];
let asking, timer;

function request(dry_run) {
  const tasks = taskBoxes().filter((box) => box.checked).map((box) => box.value);
  return { dag_id: form.dataset.dag, ...JSON.parse(read(part("settings"))), ...(tasks.length < taskBoxes().length && { tasks }), dry_run };
}

function rowOf({ date, dag_id, action, tasks }) {
  const outcome = { new: t("New"), rerun: t("Rerun"), exists: t("Exists, and is left alone") }[action];
  return element("tr", { className: action === "exists" ? "muted" : "" }, ...[date, dag_id, outcome, tasks?.join(", ") ?? t("All")].map((text) => element("td", {}, text)));
}

async function preview(signal) {
  let runs = [], warnings = [], failure = null;
  try {
    ({ runs, warnings } = await call("POST", form.dataset.url, request(true), signal));
  } catch (error) {
    failure = error;
  }
  if (signal.aborted) return;
  const made = runs.filter((run) => run.action !== "exists").length;
  showError(part("form-error"), failure);
  part("planned").replaceChildren(...runs.slice(0, MAX_LISTED).map(rowOf));
  part("preview-count").textContent = [t("{0} run|{0} runs", made), ...(runs.length > MAX_LISTED ? [t("The first {0} are listed", MAX_LISTED)] : []), ...warnings].join(" · ");
  part("submit").disabled = made === 0;
}

function onInput({ target }) {
  if (target.id === "form-note") return;
  if (target.id === "all-tasks") for (const box of taskBoxes()) box.checked = target.checked;
  part("all-tasks").checked = taskBoxes().every((box) => box.checked);
  part("submit").disabled = true;
  asking?.abort();
  clearTimeout(timer);
  asking = new AbortController();
  // A date that is half typed is not worth a refusal.
  const dated = [form.from_date, form.to_date].every((field) => /^\s*\d{4}\D?\d{1,2}\D?\d/.test(field.value));
  if (dated && form.checkValidity()) timer = setTimeout(preview, target.type === "text" ? TYPING_MS : 0, asking.signal);
  else part("preview-count").textContent = t("Give both dates, year first.");
}

async function start(event) {
  event.preventDefault();
  part("submit").disabled = true;
  try {
    const { id } = await call("POST", form.dataset.url, request(false), undefined, part("form-note").value.trim());
    location.assign(`${prefix}/backfills/${id}`);
  } catch (error) {
    showError(part("form-error"), error);
    part("submit").disabled = false;
  }
}

export function enableBackfill() {
  if (!form) return;
  form.addEventListener("input", onInput);
  form.addEventListener("submit", start);
  onInput({ target: form });
}
