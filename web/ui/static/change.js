// A button's data-change describes one call of the API, and the dialog that asks before it.
import { call, prefix } from "./api.js";
import { ask, toast } from "./dialog.js";
import { byID, copyOf, element } from "./dom.js";
import { fill, merged, read } from "./fields.js";
import { t } from "./i18n.js";
import { refresh } from "./live.js";

export function openRun({ dag_id, dag_run_id: run, task_id: task }) {
  const query = new URLSearchParams({ run });
  if (task) query.set("task", task);
  location.assign(`${prefix}/dags/${encodeURIComponent(dag_id)}?${query}`);
}

// What happens after a change has been made, by the name that its button gives in `then`.
const followUps = {
  openRun,
  showToken({ token }) {
    const body = [element("pre", { id: "new-token", className: "well secret" }, token)];
    ask({ title: t("Your new token"), text: t("Copy it now. It is not shown again."), body, verb: t("Close") });
    return refresh();
  },
  done() {
    toast(t("Done."));
    return refresh();
  },
};

// `form` names a template of fields. They start from `values` or, with `load`, from what a GET of the URL gives.
// With `noted`, the note goes in the body as well as to the audit.
export async function change({ title, text, verb, method = "POST", url, body = "{}", form, values, load, noted, then = "done" }) {
  const fields = form ? copyOf(form) : new DocumentFragment();
  if (load) fields.querySelector("[data-only-new]").remove();
  const initial = load ? await call("GET", url) : JSON.parse(values ?? "{}");
  fill(fields, initial);
  ask({
    title,
    text,
    verb,
    body: [...fields.children],
    async act(note) {
      const request = merged(body, read(byID("dialog-body")), JSON.stringify(noted ? { note } : {}));
      const answer = await call(method, url, method === "DELETE" ? undefined : request, undefined, note);
      return () => followUps[then](answer);
    },
  });
}
