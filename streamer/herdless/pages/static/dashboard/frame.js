// The dashboard's frame: which page is shown, what is wrong with the service, and asking for the token.

const TABS = [
  ["items", "Items"],
  ["alerts", "Alerts"],
  ["models", "Models"],
  ["user", "Users"],
];

/** The page's component, and the tab that it is under. */
function pageFor({ page, parameters }) {
  if (page === "item" && parameters.id) return [ItemPage, "items"];
  if (page === "campaign") return [parameters.id ? CampaignPage : AlertsPage, "alerts"];
  const pages = new Map(Object.entries({ alerts: AlertsPage, models: ModelsPage, user: UserPage }));
  return pages.has(page) ? [pages.get(page), page] : [ItemsPage, "items"];
}

function Dashboard() {
  const [attempt, setAttempt] = useState(0);
  const signIn = (token) => {
    sessionStorage.setItem("token", token);
    setAttempt(attempt + 1);
  };
  return h(Frame, { key: attempt, signIn });
}

function Frame({ signIn }) {
  const [place, main] = [useAddress(), useRef()];
  const answer = useAnswer("status", { timeout: TIMING.statusTimeout });
  useReturnToPlace(place.step, main);
  const [Page, tab] = pageFor(place);
  const [status, locked] = [answer.data, answer.error?.status === 401];
  const link = ([page, text]) => el("a", { href: address(page), "aria-current": page === tab ? "page" : null }, text);
  const counts = () => [
    [status.items, "item"],
    [status.users, "user"],
    [status.workers.length, "worker"],
  ];
  return [
    el(
      "header",
      el("b", "herdless"),
      el("nav", TABS.map(link)),
      status && el("span.note", { id: "summary" }, joined(counts().map((pair) => counted(...pair)))),
    ),
    el(
      "div.banner",
      { role: "alert" },
      troubles(answer).map((text) => el("p", { key: text }, text)),
    ),
    el(
      "main.stack",
      { ref: main, tabIndex: -1 },
      locked
        ? h(SignIn, { signIn })
        : status
          ? h(Page, { key: place.step, ...place.parameters, change: place.change, status })
          : el("h1.empty", "Waiting for the worker"),
    ),
  ];
}

function troubles({ data, error, received }) {
  if (error?.status === 401) return sessionStorage.getItem("token") ? ["That token was refused."] : [];
  const age = received ? ` Nothing here is newer than ${received.toLocaleTimeString()}.` : "";
  if (error) return [`${error.message}${age} Trying again.`];
  if (!data) return [];
  const first = (field, say) => {
    const some = data.workers.filter((worker) => worker[field]?.length);
    const others = some.length > 1 ? ` So it is with ${counted(some.length - 1, "other")}.` : "";
    return some.length > 0 && `Worker ${some[0].worker} ${say(some[0][field])}.${others}`;
  };
  return [
    !data.workers.length && "No worker is reading events, so nothing here will change.",
    first("trouble", (trouble) => `is not ready: ${trouble}`),
    first("refusing", (kinds) => `refuses all the ${kinds.join(" and ")} that it reads; the dead letters say why`),
    first("overruled", (flags) => `ignores its ${flags.join(" and ")}, as other workers have other settings`),
    data.refit_failure && `The last refit failed, so older models are in force: ${data.refit_failure}`,
  ].filter(Boolean);
}

function SignIn({ signIn }) {
  useTitle("Sign in");
  const properties = { name: "token", type: "password", autocomplete: "current-password", pattern: "\\s*[!-~]+\\s*" };
  return form(
    "form.card.sign-in",
    ({ token }) => signIn(token.value.trim()),
    el("h1", "This worker needs its token"),
    el("p.note", "It is the worker's --http-token. This tab keeps it until you close it."),
    el("div.controls", field("Token", el("input", { ...properties, required: true })), el("button", "Open")),
  );
}

function start() {
  render(h(Dashboard), document.querySelector("#page"));
}
