// The dashboard's requests. The token lives in this tab's storage only, and travels only in a header.

/** In milliseconds. */
const TIMING = {
  refresh: 2000,
  /** A slow request is repeated less often: it rests for this many times as long as it took. */
  rest: 3,
  /** After a key, before the question is asked. */
  typing: 250,
  /** After which a worker counts as not answering. */
  timeout: 20_000,
  statusTimeout: 5000,
};

class Refusal extends Error {
  /** `status` is 0 if nothing answered. */
  constructor(status, message) {
    super(sentence(message));
    this.status = status;
  }

  /** Whether it is the answer to the question, such as an unknown id, rather than trouble that may pass. */
  get final() {
    return [400, 404].includes(this.status);
  }
}

/** Paths are relative, so that the dashboard works under any path of a proxy. */
async function request(path, { timeout = TIMING.timeout, headers, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`v1/${path}`, {
    headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
    signal: AbortSignal.timeout(timeout),
    ...options,
  }).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (response?.ok && body) return body;
  throw body?.message ? new Refusal(response.status, body.message) : new Refusal(0, "the worker does not answer");
}

function post(path, body) {
  return request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

const question = (path, parameters = {}) => `${path}?${queryOf(parameters)}`;
/** The id goes in the query, because a browser would resolve `.` and `..` in a path. */
const aboutItem = (id, what, parameters) => question(`items/-/${what}`, { id, ...parameters });
const aboutUser = (id, what) => question(`users/-/${what}`, { id });

/**
 * Keeps the answer to a question current. Gives its `data`, when that was `received`, and the last request's `error`.
 * None of them is ever about another question, so with no question all are absent.
 */
function useAnswer(path, { typed = false, refresh = TIMING.refresh, timeout } = {}) {
  const [answer, setAnswer] = useState({});
  useLayoutEffect(() => {
    if (!path) return;
    let [known, timer, wanted] = [{ path }, null, true];
    const ask = async () => {
      const began = performance.now();
      if (!(document.hidden && known.data)) {
        known = await request(path, { timeout }).then(
          (data) => ({ path, data, received: new Date() }),
          (error) => ({ ...(error.final ? { path } : known), error }),
        );
        if (wanted) setAnswer(known);
      }
      const rest = known.error ? TIMING.refresh : Math.max(refresh, TIMING.rest * (performance.now() - began));
      if (wanted) timer = setTimeout(ask, rest);
    };
    timer = setTimeout(ask, typed && answer.path ? TIMING.typing : 0);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path]);
  return path && answer.path === path ? answer : {};
}

/** Draws an answer, or says why there is none. Data that could not be refreshed says how old it is. */
function answered({ data, error, received }, draw) {
  const age = received && ` This is how it stood at ${received.toLocaleTimeString()}.`;
  return [
    error && el("p.problem", error.message, age),
    data ? draw(data) : !error && el("p.empty.loading", "Loading…"),
  ];
}
