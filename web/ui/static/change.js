// A button's data-change describes one call of the API, and the dialog that asks before it.
import { call, prefix } from "./api.js";
import { ask, copyOf, element, toast } from "./dialog.js";
import { fill, merged, read } from "./fields.js";
import { t } from "./i18n.js";
import { refresh } from "./live.js";

export function openRun({ dag_id, dag_run_id: run, task_id: task }) {
  location.assign(`${prefix}/dags/${encodeURIComponent(dag_id)}?${new URLSearchParams({ run, ...(task && { task }) })}`);
}

const sequels = {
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

// form names a template of fields, which start from values or, with load, from what the address gives.
// noted also puts the note in the body.
export async function change({ title, text, verb, method = "POST", url, body = "{}", form, values, load, noted, then = "done" }) {
  const fields = form ? copyOf(form) : new DocumentFragment();
  if (load) fields.querySelector("[data-only-new]").remove();
  fill(fields, load ? await call("GET", url) : JSON.parse(values ?? "{}"));
  ask({
    title,
    text,
    verb,
    body: [...fields.children],
    async act(note) {
      const request = merged(body, read(document.getElementById("dialog-body")), JSON.stringify(noted ? { note } : {}));
      const answer = await call(method, url, method === "DELETE" ? undefined : request, undefined, note);
      return () => sequels[then](answer);
    },
  });
}
