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
  if (value === "" && (empty || kind === "json" || type === "number")) return empty === "null" ? "null" : undefined;
  if (type === "number") return /^-?[1-9]\d*$/.test(value) ? value : String(Number(value));
  if (kind === "json") return checkedJSON(name, value);
  return JSON.stringify(kind === "list" ? value.split(/[,，]/).map((item) => item.trim()).filter(Boolean) : value);
}

// Joins the texts of objects. A later one's member wins.
export function merged(...objects) {
  return `{${objects.map((text) => text.trim().slice(1, -1).trim()).filter(Boolean).join(", ")}}`;
}

export function read(container) {
  const values = [...(container?.querySelectorAll("[name]") ?? [])].map((field) => [field.name, valueOf(field)]);
  return merged(...values.filter(([, value]) => value !== undefined).map(([name, value]) => `{${JSON.stringify(name)}: ${value}}`));
}

export function fill(container, values) {
  for (const field of container.querySelectorAll("[name]")) {
    const value = values[field.name];
    if (value === undefined) continue;
    if (field.type === "checkbox") field.checked = value;
    else field.value = Array.isArray(value) ? value.join(", ") : (value ?? "");
  }
}
