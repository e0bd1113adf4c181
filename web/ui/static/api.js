// Calls to the REST API, as the person who is logged in.
import { t } from "./i18n.js";

// Every address starts with this.
export const prefix = document.documentElement.dataset.prefix;

// A refusal has the server's words and status. Any other error means that the server did not answer.
export class Refusal extends Error {
  constructor(status, detail) {
    super(Array.isArray(detail) ? detail.map((fault) => fault.msg).join("; ") : detail);
    this.status = status;
  }
}

// A body that is a string is JSON already. A note goes to the audit.
export async function call(method, url, body, signal, note) {
  const headers = { "Content-Type": "application/json", "Medusa-Language": document.documentElement.lang };
  if (note) headers["Medusa-Note"] = encodeURIComponent(note);
  const response = await fetch(url, {
    method,
    signal,
    headers,
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  if (response.status === 401) location.reload(); // The page leads to the login, and back.
  const answer = response.status === 204 ? null : await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.detail);
  return answer;
}

export function explain(error) {
  return error instanceof TypeError ? t("Medusa does not answer. Try again in a moment.") : error.message;
}
