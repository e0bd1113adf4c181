// The form that triggers a run.
import { call } from "./api.js";
import { openRun } from "./change.js";
import { showError } from "./dialog.js";
import { byID } from "./dom.js";
import { checkedJSON, merged, read } from "./fields.js";
import { t } from "./i18n.js";

// The second pass finds the offset at the instant itself, which differs around a change of the clocks.
function withOffset(local, timeZone) {
  const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  const offsetAt = (time) => format.format(new Date(time)).split("GMT")[1] || "Z";
  return new Date(local + offsetAt(local + offsetAt(`${local}Z`))).toISOString();
}

async function trigger({ url, zone }) {
  const further = checkedJSON(t("Configuration"), byID("conf").value.trim() || "{}");
  if (!further.startsWith("{")) throw new Error(t("The configuration must be a JSON object."));
  const date = byID("logical-date").value;
  const note = byID("form-note").value.trim();
  const conf = merged(read(byID("params")), further);
  const fields = JSON.stringify({ logical_date: date ? withOffset(date, zone) : null, note });
  const body = merged(fields, `{"conf": ${conf}}`);
  const run = await call("POST", `${url}/dagRuns`, body);
  if (byID("resume")?.checked) await call("PATCH", url, { is_paused: false }, undefined, note);
  openRun(run);
}

export function enableTrigger() {
  byID("trigger-form")?.addEventListener("submit", async (event) => {
    event.preventDefault();
    byID("submit").disabled = true;
    try {
      await trigger(event.target.dataset);
    } catch (error) {
      showError(byID("form-error"), error);
      byID("submit").disabled = false;
    }
  });
}
