// The dashboard's requests. The token lives in this tab's storage only, and travels only in a header.

class Refusal extends Error {
  constructor(status, message) {
    super(message[0].toUpperCase() + message.slice(1));
    this.status = status;
  }
}

async function get(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`v1/${path}?${query}`, { headers }).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (!body) throw new Refusal(0, "The worker does not answer");
  if (!response.ok) throw new Refusal(response.status, body.message);
  return body;
}

/** The id goes in the query, because a browser would resolve `.` and `..` in a path. */
const getItem = (id, what, parameters) => get(`items/-/${what}`, { id, ...parameters });
const getUser = (id, what) => get(`users/-/${what}`, { id });

/** For `catch`: an unknown id is an answer, where any other refusal is trouble. */
function ifUnknown(error) {
  if (error.status !== 404) throw error;
}
