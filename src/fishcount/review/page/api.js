// Talking to the server.

export const survey = {};

export function address(path, query = {}) {
  const given = Object.entries({ edition: survey.edition, ...query }).filter(([, value]) => value != null);
  return `api/${path}?${new URLSearchParams(given)}`;
}

async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The review server does not answer, so that was not saved. Start it again; earlier work is kept.");
  });
  if (response.ok) return response;
  const { error = `The server failed (${response.status}).` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { isStale: response.status === 409 });
}

export const get = async (path, query) => (await call(address(path, query))).json();

export async function post(path, body = {}, query = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await call(address(path, query), options)).json();
}
