// Turns named fields into JSON and back. JSON stays text throughout, as parsing would round a large number.
import { t } from "./i18n.js";

export function checkedJSON(name, text) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(t("{0} is not JSON: {1}", name, error.message));
  }
  return text;
}

// Gives undefined for a field that is left out.
function valueOf({ name, type, value, checked, dataset: { kind, empty } }) {
  if (type === "checkbox") return String(checked);
  const cannotBeEmpty = empty || kind === "json" || type === "number";
  if (value === "" && cannotBeEmpty) return empty === "null" ? "null" : undefined;
  if (type === "number") return /^-?[1-9]\d*$/.test(value) ? value : String(Number(value));
  if (kind === "json") return checkedJSON(name, value);
  if (kind !== "list") return JSON.stringify(value);
  const items = value.split(/[,，]/).map((item) => item.trim());
  return JSON.stringify(items.filter(Boolean));
}

// Joins the texts of JSON objects. If a name is repeated, the later value wins.
export function merged(...objects) {
  const members = objects.map((text) => text.trim().slice(1, -1).trim());
  return `{${members.filter(Boolean).join(", ")}}`;
}

export function read(container) {
  const objects = [];
  for (const field of container?.querySelectorAll("[name]") ?? []) {
    const value = valueOf(field);
    if (value !== undefined) objects.push(`{${JSON.stringify(field.name)}: ${value}}`);
  }
  return merged(...objects);
}

export function fill(container, values) {
  for (const field of container.querySelectorAll("[name]")) {
    const value = values[field.name];
    if (value === undefined) continue;
    if (field.type === "checkbox") field.checked = value;
    else field.value = Array.isArray(value) ? value.join(", ") : (value ?? "");
  }
}
