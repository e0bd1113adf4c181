// What each button with a data-action does. Its target is the DAG, run and task of the elements around it.
import { call, explain } from "./api.js";
import { ask, element, toast } from "./dialog.js";
import { navigate, refresh } from "./live.js";

const MAX_LISTED = 200;
const YEAR_S = 365 * 24 * 3600;

function targetOf(button) {
  const around = (name) => button.closest(`[data-${name}]`)?.dataset[name];
  const [dag, run, task, index] = ["dag", "run", "task", "index"].map(around);
  const dagURL = `/api/v2/dags/${encodeURIComponent(dag)}`;
  const runURL = `${dagURL}/dagRuns/${encodeURIComponent(run)}`;
  const taskURL = `${runURL}/taskInstances/${encodeURIComponent(task)}${index ? `/${index}` : ""}`;
  return { dag, run, task, index, dagURL, runURL, taskURL, paused: around("paused") === "true" };
}

const tasks = (count) => (count === 1 ? "1 task" : `${count} tasks`);

function listOf(instances, dag) {
  const items = instances.slice(0, MAX_LISTED).map(({ dag_id, task_id, map_index, state }) => {
    const icon = element("i", { className: "state", title: state ?? "waiting" });
    icon.dataset.state = state ?? "none";
    return element("li", {}, icon, `${dag_id === dag ? "" : `${dag_id}.`}${task_id}${map_index < 0 ? "" : `[${map_index}]`}`);
  });
  if (instances.length > MAX_LISTED) items.push(element("li", { className: "muted" }, `and ${instances.length - MAX_LISTED} more`));
  return element("ul", { className: "tasks" }, ...items);
}

// Shows what the same request would clear as a dry run.
async function clear({ dag, run, task, index, paused }, title, verb, url, request) {
  const { task_instances: affected } = await call("POST", url, { ...request, dry_run: true });
  if (affected.length === 0) return toast("There is no such task to run again.");
  ask({
    title,
    verb,
    text: `${tasks(affected.length)} will run again, on the DAG's latest code${paused ? ", once the DAG is no longer paused" : ""}.`,
    body: [listOf(affected, dag)],
    async act() {
      await call("POST", url, { ...request, dry_run: false });
      toast(`Cleared ${tasks(affected.length)}.`);
      await navigate(`?${new URLSearchParams({ run, ...(task && { task }), ...(index && { map_index: index }) })}`, { replace: true }); // on to the next attempt
    },
  });
}

function retry(target, onlyFailed) {
  return clear(target, `Retry ${target.task} and its downstream tasks`, "Retry", `${target.dagURL}/clearTaskInstances`, {
    dag_run_id: target.run,
    task_ids: [[target.task, Number(target.index || -1)]],
    include_downstream: true,
    only_failed: onlyFailed,
  });
}

function change(title, text, verb, url, patch) {
  ask({ title, text, verb, act: () => call("PATCH", url, patch).then(refresh) });
}

// Gives the text itself, as parsing would round a large number.
function checkedConf(text) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`The configuration is not JSON: ${error.message}`);
  }
  return text;
}

const actions = {
  theme() {
    const root = document.documentElement;
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
    document.cookie = `medusa_theme=${root.dataset.theme}; path=/; max-age=${YEAR_S}; samesite=lax`;
  },

  async pause({ dagURL, paused }) {
    await call("PATCH", dagURL, { is_paused: !paused });
    await refresh();
  },

  trigger({ dag, dagURL, paused }) {
    const resume = element("input", { id: "resume", type: "checkbox", checked: true });
    const body = [document.getElementById("trigger-fields").content.cloneNode(true)];
    if (paused) body.push(element("label", { className: "choice" }, resume, "Resume the DAG, which also starts its schedule"));
    ask({
      title: `Trigger ${dag}`,
      text: paused ? "The DAG is paused, and a run waits until it is resumed." : "A manual run starts now.",
      verb: "Trigger",
      body,
      async act() {
        const conf = checkedConf(document.getElementById("conf").value.trim() || "{}");
        const { dag_run_id: run } = await call("POST", `${dagURL}/dagRuns`, `{"logical_date": null, "conf": ${conf}}`);
        if (paused && resume.checked) await call("PATCH", dagURL, { is_paused: false });
        location.assign(`/dags/${encodeURIComponent(dag)}?${new URLSearchParams({ run })}`);
      },
    });
  },

  retry: (target) => retry(target, false),

  retryFailed: (target) => retry(target, true),

  clearRun: (target) => clear(target, "Clear the whole run", "Clear and rerun", `${target.runURL}/clear`, {}),

  clearFailed: (target) => clear(target, "Retry the failed tasks", "Retry", `${target.runURL}/clear`, { only_failed: true }),

  markSuccess: ({ task, taskURL }) =>
    change(`Mark ${task} as a success`, "Its downstream tasks go on as if it had succeeded. If it is running, it is stopped.",
      "Mark success", taskURL, { new_state: "success" }),

  markFailed: ({ task, taskURL }) =>
    change(`Mark ${task} as failed`, "It is not retried. Downstream tasks that have not started see it as failed.",
      "Mark failed", taskURL, { new_state: "failed" }),

  stop: ({ task, taskURL }) =>
    change(`Stop ${task}`, "It is ended and marked as failed, and is not retried.", "Stop", taskURL, { new_state: "failed" }),

  stopRun: ({ runURL }) =>
    change("Stop the run", "Running tasks are ended and fail. Those that have not started are skipped.", "Stop", runURL, { state: "failed" }),
};

export function enableActions() {
  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-action]");
    try {
      if (button) await actions[button.dataset.action](targetOf(button));
    } catch (error) {
      toast(explain(error));
    }
  });
}
