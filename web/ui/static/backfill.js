// The form that starts a backfill. Its preview is a dry run of the same request.
import { call, prefix } from "./api.js";
import { showError } from "./dialog.js";
import { byID, tableRow } from "./dom.js";
import { read } from "./fields.js";
import { t } from "./i18n.js";

const MAX_LISTED = 500;
const TYPING_MS = 300;
const form = byID("backfill-form");
const taskBoxes = () => [...form.querySelectorAll("#task-picker .well input")];
let previewRequest;
let timer;

function request(dry_run) {
  const tasks = taskBoxes().filter((box) => box.checked).map((box) => box.value);
  const body = { dag_id: form.dataset.dag, ...JSON.parse(read(byID("settings"))), dry_run };
  if (tasks.length < taskBoxes().length) body.tasks = tasks;
  return body;
}

function rowOf({ date, dag_id, action, tasks }) {
  const outcomes = { new: t("New"), rerun: t("Rerun"), exists: t("Exists, and is left alone") };
  const className = action === "exists" ? "muted" : "";
  return tableRow({ className }, [date, dag_id, outcomes[action], tasks?.join(", ") ?? t("All")]);
}

async function preview(signal) {
  let runs = [];
  let warnings = [];
  let failure = null;
  try {
    ({ runs, warnings } = await call("POST", form.dataset.url, request(true), signal));
  } catch (error) {
    failure = error;
  }
  if (signal.aborted) return;
  const made = runs.filter((run) => run.action !== "exists").length;
  showError(byID("form-error"), failure);
  byID("planned").replaceChildren(...runs.slice(0, MAX_LISTED).map(rowOf));
  const summary = [t("{0} run|{0} runs", made)];
  if (runs.length > MAX_LISTED) summary.push(t("The first {0} are listed", MAX_LISTED));
  byID("preview-count").textContent = [...summary, ...warnings].join(" · ");
  byID("submit").disabled = made === 0;
}

function onInput({ target }) {
  if (target.id === "form-note") return;
  if (target.id === "all-tasks") {
    for (const box of taskBoxes()) box.checked = target.checked;
  }
  byID("all-tasks").checked = taskBoxes().every((box) => box.checked);
  byID("submit").disabled = true;
  previewRequest?.abort();
  clearTimeout(timer);
  previewRequest = new AbortController();
  // A date that is half typed is not worth a refusal.
  const dated = [form.from_date, form.to_date].every((field) => /^\s*\d{4}\D?\d{1,2}\D?\d/.test(field.value));
  if (dated && form.checkValidity()) timer = setTimeout(preview, target.type === "text" ? TYPING_MS : 0, previewRequest.signal);
  else byID("preview-count").textContent = t("Give both dates, year first.");
}

async function start(event) {
  event.preventDefault();
  byID("submit").disabled = true;
  try {
    const { id } = await call("POST", form.dataset.url, request(false), undefined, byID("form-note").value.trim());
    location.assign(`${prefix}/backfills/${id}`);
  } catch (error) {
    showError(byID("form-error"), error);
    byID("submit").disabled = false;
  }
}

export function enableBackfill() {
  if (!form) return;
  form.addEventListener("input", onInput);
  form.addEventListener("submit", start);
  onInput({ target: form });
}
