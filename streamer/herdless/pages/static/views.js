// The dashboard's pages. Each gives its `content`, and an `update` that is called with the status every few seconds.

const address = (view, id) => `#${view}?${new URLSearchParams({ id })}`;
const itemLink = (item) => el("a", { href: address("item", item.item_id) }, el("bdi", nameOf(item)));
const field = (text, control) => el("label", el("span.note", text), control);
const choice = (options, properties) => el("select", properties, options.map(([value, text]) => el("option", { value }, text)));

/** An element that is redrawn only when its data change, so that reading and selecting are not disturbed. */
function live(draw) {
  const element = el("div.stack");
  let [shown, latest] = [undefined, 0];
  element.show = async (...promises) => {
    const turn = ++latest;
    const data = await Promise.all(promises);
    if (turn !== latest || JSON.stringify(data) === shown) return;
    shown = JSON.stringify(data);
    releaseCharts(element);
    fill(element, draw(...data));
    element.querySelectorAll(".chart").forEach((each) => each.offsetTop < scrollY + innerHeight && each.draw());
  };
  return element;
}

const TRAFFIC = [
  ["events_per_second", "Events per second", SCORE],
  ["lag", "Lag, in events", SERIES[2]],
  ["dead_letters", "Dead letters", WARM],
];
const ORDERS = [
  ["count", "Most rated"],
  ["overrated", "Most overrated through herding"],
  ["underrated", "Most underrated through herding"],
  ["flattered", "Most flattered by the raw mean"],
  ["score", "Best score"],
  ["lower_bound", "Best lower bound"],
];

// These outlive the page, so that coming back from an item finds the list as it was left.
const search = el("input", { type: "search", placeholder: "Title or id", maxLength: 256 });
const order = choice(ORDERS, {});
const category = el("input", { placeholder: "All", maxLength: 256 });

function overviewView() {
  const meters = TRAFFIC.map(() => ({ value: el("strong", "–"), plot: el("div.chart.small") }));
  const list = live(({ items, min_ratings, complete, unknown }, by, filtered) => [
    !complete && el("p.note", "Still looking through the items. These are the best so far."),
    min_ratings > 1 && el("p.note", `Among items with ${min_ratings} ratings or more.`),
    items.length ? itemTable(items, itemLink) : complete && empty(unknown ?? whyNoItems(by, filtered)),
  ]);
  const refresh = () => {
    const wanted = { q: search.value.trim(), category: category.value.trim(), by: order.value, count: 50 };
    const found = get(wanted.q ? "search" : "top", wanted).catch((error) => {
      ifUnknown(error);
      return { items: [], complete: true, unknown: `${error.message}.` };
    });
    return list.show(found, wanted.by, Boolean(wanted.q || wanted.category));
  };
  let typing;
  search.oninput = category.oninput = order.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => refresh().catch(complain), 300);
  };
  return {
    content: [
      el("div.columns.three", meters.map(({ value, plot }, at) => el("section.card.tile", el("span.note", TRAFFIC[at][1]), value, plot))),
      card("Items", "", el("div.controls", field("Search", search), field("Category", category), field("Order", order)), list),
    ],
    update({ traffic }) {
      TRAFFIC.forEach(([name, , color], at) => {
        fill(meters[at].value, whole(traffic.at(-1)?.[name] ?? 0));
        trafficChart(traffic, name, color, meters[at].plot);
      });
      return refresh();
    },
  };
}

function whyNoItems(by, filtered) {
  if (filtered) return "No item matches.";
  if (by.endsWith("rated")) return `No item is ${by} through herding. Models has the evidence.`;
  return by === "flattered" ? "No raw mean is above its score." : "No ratings yet. Send some with: herdless send ratings.csv";
}

function itemView(id, { levels }) {
  const number = (value, min) => el("input", { type: "number", value, min, max: 1e6, required: true });
  const [ahead, added] = [number(100, 1), number(0, 0)];
  const rating = choice(levels.toReversed().map((level) => [level, String(level)]), {});
  const controls = el("form.controls", field("Look ahead", ahead), field("What if I add", added), field("Ratings of", rating));
  const outlook = live((forecast) => [el("p.outlook", explainForecast(forecast, levels)), forecastChart(forecast)]);
  const forecast = async () => {
    const inject = added.valueAsNumber > 0 && `${added.valueAsNumber}x${rating.value}`;
    if (controls.checkValidity()) await outlook.show(getItem(id, "forecast", { next: ahead.valueAsNumber, inject }));
  };
  controls.oninput = () => forecast().catch(complain);
  const future = card("Forecast", "Where the raw mean is heading, with its 90% band.", controls, outlook);
  const summary = live((item, model) => (item ? itemSummary(item, model) : empty(`No item “${id}” has a rating.`)));
  const past = live((item, history) => el("section.card.columns", itemFigures(item, history, levels)));
  const bursts = live(({ alerts }) => alerts.length > 0 && card("Alerts", ABOUT_BURSTS, alertTable(alerts, itemLink)));
  const details = el("div.stack", { hidden: true }, past, future, bursts);
  return {
    content: [summary, details],
    async update() {
      const score = await getItem(id, "score").catch(ifUnknown);
      details.hidden = !score;
      if (!score) return summary.show(null);
      const { version, ...item } = score; // The version moves with the clock, and would redraw everything.
      await Promise.all([
        summary.show(item, get("models", { category: item.category }).then(({ models }) => models[0])),
        past.show(item, getItem(id, "history")),
        bursts.show(get("alerts", { item_id: id })),
        forecast(),
      ]);
    },
  };
}

function itemSummary(item, model) {
  const evidence = model ? explainEvidence(model)[0] : "No model yet";
  return el(
    "section.card",
    el("h1", el("bdi", nameOf(item))),
    el("p.note", el("bdi", item.item_id), " · ", el("a", { href: address("models", item.category) }, categoryName(item.category)), ` · ${evidence}`),
    el("p.lead", explainScore(item)),
    el(
      "div.tiles",
      tile("Score", fixed(item.score), `90% interval ${fixed(item.score_low)} to ${fixed(item.score_high)}`),
      tile("Raw mean", fixed(item.raw_mean), counted(item.count, "rating")),
      tile("Herding", change(item.herding_adjustment), "undoes raters' pull on each other"),
      tile("Prior", change(adjustments(item).prior), "allows for luck, until ratings add up"),
    ),
  );
}

function modelsView(id, { levels }) {
  const panels = live(({ models, total }) => [
    !total && empty("No model has been fitted yet. Until then, scores have no correction for herding."),
    total > models.length && el("p.note", `The ${models.length} largest of ${whole(total)} categories.`),
    models.toSorted((a, b) => b.corrected - a.corrected).map((model) => modelPanel(model, levels)),
  ]);
  return { content: panels, update: () => panels.show(get("models", { category: id })) };
}

function alertsView() {
  const list = live(({ alerts }) => (alerts.length ? alertTable(alerts, itemLink) : empty("No bursts have been found.")));
  return { content: card("Alerts", ABOUT_BURSTS, list), update: () => list.show(get("alerts", { count: 100 })) };
}

function userView(id) {
  const input = el("input", { value: id ?? "", required: true, maxLength: 256 });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = address("user", input.value);
  };
  const form = el("form.controls", { onsubmit }, field("User id", input), el("button", "Show"));
  const found = live((list, statistics) => [recommendationsCard(list), statistics && statisticsCard(statistics)]);
  const list = () => getUser(id, "recommendations").then(({ version, ...rest }) => rest);
  return {
    content: [card("Users", "What one user is offered, and why.", form), found],
    update: () => id && found.show(list(), getUser(id, "statistics").catch(ifUnknown)),
  };
}

function recommendationsCard({ known, policy, options, items, titles }) {
  const title = (id) => (Object.hasOwn(titles, id) ? titles[id] : null);
  const columns = [
    ["Item", (item) => itemLink({ ...item, title: title(item.item_id) }), "name"],
    ["Why", (item) => REASONS[item.reason] ?? item.reason, "name"],
    ["Score", (item) => fixed(item.score), "number"],
    ["Expected rating", (item) => fixed(item.expected_rating), "number"],
  ];
  return card(
    "Recommendations",
    known ? `Best options and items under the “${policy}” policy.` : "This user has no ratings or choices, so these are the crowd's best.",
    el("div.tiles", options.map((option) => tile(el("bdi", categoryName(option.option)), fixed(option.expected_rating), "expected rating"))),
    items.length ? table(columns, items) : empty("There is nothing new to offer."),
  );
}

function statisticsCard({ ratings, choices, distortion, options }) {
  const columns = [
    ["Option", (option) => el("bdi", categoryName(option.option)), "name"],
    ["Share of choices", (option) => `${whole(100 * option.frequency)}%`, "number"],
    ["Mean reward", (option) => (option.reward_mean === null ? "–" : fixed(option.reward_mean)), "number"],
    ["Mean log reward", (option) => (option.log_reward_mean === null ? "–" : signed(option.log_reward_mean)), "number"],
  ];
  const note =
    `${counted(ratings, "rating")} and ${counted(choices, "choice")}. ` +
    `Distortion is ${fixed(distortion)}; above 1, the user is harsher than the crowd.`;
  return card("Statistics", note, table(columns, options));
}
