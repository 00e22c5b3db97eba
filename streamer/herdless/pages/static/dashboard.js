// The dashboard's frame: which page is shown, keeping it current, and asking for the token.

const VIEWS = { items: overviewView, item: itemView, models: modelsView, alerts: alertsView, user: userView };
const PAUSE = 2000;
const [main, banner, summary, signIn] = ["main", "#banner", "#summary", "#sign-in"].map((name) => document.querySelector(name));
let [view, timer, visit] = [null, null, 0];

function announce(text) {
  banner.hidden = !text;
  banner.textContent = text ?? "";
}

function complain(error) {
  if (!(error instanceof Refusal)) throw error;
  if (error.status !== 401) return announce(`${error.message}. Trying again.`);
  announce(sessionStorage.getItem("token") && "That token was refused.");
  [signIn.hidden, main.hidden] = [false, true];
}

function troubleOf({ workers, refit_failure }) {
  const ailing = workers.find((worker) => worker.trouble);
  if (ailing) return `Worker ${ailing.worker} is not ready: ${ailing.trouble}.`;
  if (!workers.length) return "No worker is reading events.";
  return refit_failure && `The last refit failed, so older models are in force: ${refit_failure}`;
}

function open(status) {
  const [name, query] = location.hash.slice(1).split("?");
  const id = new URLSearchParams(query).get("id");
  const page = Object.hasOwn(VIEWS, name) && (id || name !== "item") ? name : "items";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash.startsWith(`#${page}`) ? "page" : null;
  }
  view = VIEWS[page](id, status);
  releaseCharts(main);
  fill(main, view.content);
}

async function tick(own) {
  try {
    if (document.hidden && view) return;
    const status = await get("status");
    if (own !== visit) return;
    [signIn.hidden, main.hidden] = [true, false];
    const { items, users, workers } = status;
    summary.textContent = [counted(items, "item"), counted(users, "user"), counted(workers.length, "worker")].join(" · ");
    if (!view) open(status);
    await view.update(status);
    announce(troubleOf(status));
  } catch (error) {
    complain(error);
  } finally {
    if (own === visit && signIn.hidden) timer = setTimeout(tick, PAUSE, own);
  }
}

function start() {
  clearTimeout(timer);
  view = null;
  tick(++visit);
}

signIn.onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", signIn.elements.token.value);
  signIn.reset();
  signIn.hidden = true;
  start();
};
addEventListener("hashchange", start);
start();
