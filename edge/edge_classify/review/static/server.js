// Talking to the server. A failure becomes an Error whose message is fit to show.

export async function get(path, query = {}) {
  return answer(`${path}?${new URLSearchParams(query)}`);
}

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return answer(path, { method: "POST", headers, body: JSON.stringify(body) });
}

async function answer(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("No answer, so that was not saved. Is edge-classify review still running?");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}
