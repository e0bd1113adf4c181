// The dialog that reruns or marks task instances. Its list is a dry run of the very request that it will make.
import { call, prefix } from "./api.js";
import { ask, showError, toast } from "./dialog.js";
import { byID, copyOf, element, tableRow } from "./dom.js";
import { fill, read } from "./fields.js";
import { t } from "./i18n.js";
import { navigate } from "./live.js";

const MAX_LISTED = 500;
const NO_REACH = { include_downstream: false, include_upstream: false, include_past: false, include_future: false };

function rowOf({ dag_id, task_id, map_index, state, date, owner, dag_run_id }) {
  const name = map_index < 0 ? task_id : `${task_id}[${map_index}]`;
  const icon = element("i", { className: "state", title: state ?? "" });
  icon.dataset.state = state ?? "none";
  const box = element("input", { type: "checkbox", checked: true, ariaLabel: name });
  const badge = element("span", { className: "badge" }, icon, name);
  return tableRow({}, [box, badge, dag_id, date || dag_run_id, owner]);
}

// kind is clear or mark.
function edit(kind, targets, { title, text, verb, switches }) {
  const url = `${prefix}/api/medusa/v1/instances/${kind}`;
  const form = element("div", { className: "fields" }, copyOf("picks-form"));
  const choices = form.querySelector(".choices");
  const rows = form.querySelector("#affected");
  const count = form.querySelector("#affected-count");
  for (const other of form.querySelectorAll(`[data-for]:not([data-for="${kind}"])`)) other.remove();
  fill(choices, switches);
  let affected = [];
  let request;
  let previewRequest;
  const ticked = () => affected.filter((_, i) => i >= MAX_LISTED || rows.rows[i].querySelector("input").checked);

  function recount() {
    const chosen = ticked();
    const dags = new Set(chosen.map((instance) => instance.dag_id)).size;
    const totals = [t("{0} task instance|{0} task instances", chosen.length), t("{0} DAG|{0} DAGs", dags)];
    count.textContent = affected.length ? totals.join(" · ") : t("Nothing would change.");
    if (affected.length > MAX_LISTED) count.append(" · " + t("The first {0} are listed", MAX_LISTED));
    byID("confirm").disabled = chosen.length === 0;
  }

  async function preview() {
    previewRequest?.abort();
    previewRequest = new AbortController();
    const { signal } = previewRequest;
    byID("confirm").disabled = true;
    request = { targets, ...JSON.parse(read(choices)) };
    let failure = null;
    try {
      affected = (await call("POST", url, { ...request, dry_run: true }, signal)).task_instances;
    } catch (error) {
      affected = [];
      failure = error;
    }
    if (signal.aborted || !form.isConnected) return;
    showError(byID("dialog-error"), failure);
    rows.replaceChildren(...affected.slice(0, MAX_LISTED).map(rowOf));
    recount();
    if (!document.activeElement.matches("input, select, button:enabled")) byID("confirm").focus();
  }

  async function act(note) {
    const chosen = ticked();
    const body = { ...request, dry_run: false };
    if (chosen.length < affected.length) {
      // Some rows were unticked, so the request names the others and spreads no further.
      Object.assign(body, NO_REACH);
      if (kind === "clear") Object.assign(body, { across_dags: false, include_setup_teardown: false });
      body.targets = chosen.map(({ dag_id, dag_run_id, task_id, map_index }) => ({ dag_id, dag_run_id, task_id, map_index }));
    }
    const { total_entries: changed } = await call("POST", url, body, undefined, note);
    toast(t("Changed {0} task instance.|Changed {0} task instances.", changed));
    document.dispatchEvent(new Event("edited"));
    const here = new URL(location.href);
    here.searchParams.delete("attempt"); // The panel then follows the next attempt.
    return () => navigate(here, { replace: true });
  }

  choices.addEventListener("change", ({ target }) => {
    // Other DAGs are reached only through what lies downstream.
    if (target.name === "across_dags" && target.checked) fill(choices, { include_downstream: true });
    if (target.name === "include_downstream" && !target.checked) fill(choices, { across_dags: false });
    preview();
  });
  rows.addEventListener("change", recount);
  ask({ title, text, verb, act, body: [form], wide: true });
  return preview();
}

export function rerun(targets, name, only_failed = false) {
  const text = t("These run again, in order. Tasks that are still waiting for them then go on by themselves.");
  const switches = { include_downstream: true, across_dags: true, only_failed };
  return edit("clear", targets, { title: t("Rerun {0}", name), text, verb: t("Rerun"), switches });
}

export function mark(targets, name, new_state) {
  const text = t("These get the state without running, and any that is running is stopped. Tasks below them go by the new state.");
  return edit("mark", targets, { title: t("Mark {0}", name), text, verb: t("Mark"), switches: { new_state } });
}

export function stop(targets, name) {
  const text = t("It is ended and marked as failed, and is not retried.");
  return edit("mark", targets, { title: t("Stop {0}", name), text, verb: t("Stop"), switches: { new_state: "failed" } });
}
