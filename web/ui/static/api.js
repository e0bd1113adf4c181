// Calls to the REST API, as the person who is logged in.

// A refusal has the server's words and status. Any other error means that the server did not answer.
export class Refusal extends Error {
  constructor(status, detail) {
    super(Array.isArray(detail) ? detail.map((fault) => fault.msg).join("; ") : detail);
    this.status = status;
  }
}

// A body that is a string is JSON already.
export async function call(method, url, body, signal) {
  const response = await fetch(url, {
    method,
    signal,
    headers: { "Content-Type": "application/json" },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  if (response.status === 401) location.reload(); // the page leads to the login, and back
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.detail);
  return answer;
}

export function explain(error) {
  return error instanceof TypeError ? "Medusa does not answer. Try again in a moment." : error.message;
}
