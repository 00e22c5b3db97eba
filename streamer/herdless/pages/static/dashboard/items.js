// The front page: the site's traffic, and its items by search, category and order.

const LISTED = 50;
const ORDERS = [
  ["count", "Most rated"],
  ["overrated", "Most overrated through herding"],
  ["underrated", "Most underrated through herding"],
  ["flattered", "Most flattered by the raw mean"],
  ["score", "Best score"],
  ["lower_bound", "Best lower bound"],
];

function ItemsPage({ q = "", category = "", by: order, change, status }) {
  const [by, orderName] = ORDERS.find(([name]) => name === order) ?? ORDERS[0];
  const words = q.trim();
  const title = [words && `“${words}”`, category && categoryName(category), order ? orderName : "Items"];
  useTitle(title.filter(Boolean).join(", "));
  const [path, own] = words ? ["search", { q: words }] : ["top", { unavailable: true }];
  const list = useAnswer(question(path, { ...own, category, by, count: LISTED }), { typed: true });
  const known = useAnswer("categories", { refresh: 30_000 }).data?.categories ?? [];
  const categories = [...new Set([...known, category])].filter(Boolean).map((name) => [name, categoryName(name)]);
  const controls = el(
    "div.controls",
    { role: "search" },
    field(
      "Search",
      textInput(q, (q) => change({ q }), { type: "search", placeholder: "Title or id" }),
    ),
    field(
      "Category",
      choice([["", "All"], ...categories], category, (category) => change({ category })),
    ),
    field(
      "Order",
      choice(ORDERS, by, (by) => change({ by })),
    ),
  );
  const draw = ({ items, min_ratings, complete }) => [
    !complete && el("p.note", "Still looking through the items. These are the best so far."),
    !words && items.length > 0 && el("p.note", explainSelection(by, min_ratings)),
    items.length > 0 ? itemTable(items, status.levels, itemLink) : complete && whyNoItems(words, category, by, status),
    items.length === LISTED && el("p.note", `These are the first ${LISTED}. Search to find any other.`),
  ];
  return [trafficTiles(status.traffic), pageCard("Items", "", controls, answered(list, draw))];
}

function whyNoItems(words, category, by, status) {
  if (!status.items) return noRatings(status);
  const where = category ? ` in ${categoryName(category)}` : "";
  if (words) return empty(`No rated item${where} matches. `, el("a", { href: address("items") }, "Show all items"));
  if (by === "flattered") return empty(`No raw mean${where} is above its score.`);
  if (!by.endsWith("rated")) return category ? empty(`No item${where} has a rating.`) : noRatings(status);
  if (!status.fitted) return empty(STILL_FITTING);
  const evidence = el("a", { href: address("models", { id: category }) }, "See the evidence");
  return empty(`No item${where} is known to be ${by} through herding. `, evidence);
}

const STILL_FITTING = "The models are still being fitted to the ratings, so it is too early to say what herding does.";

function noRatings({ flags }) {
  return empty("No ratings yet. Send some with ", el("code", `herdless send ratings.csv ${flags}`.trim()));
}

function trafficTiles(samples) {
  const meter = (field, title, color) => {
    const values = samples.map((sample) => sample[field]);
    const [peak, step] = [Math.max(0, ...values), 1 / Math.max(1, values.length - 1)];
    const points = values.map((value, at) => `${at * step},${1 - value / (peak || 1)}`).join(" ");
    const minutes = counted(Math.ceil((samples.at(-1)?.time - samples[0]?.time) / 60) || 1, "minute");
    const drawing = { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true };
    return el(
      "div.card.tile",
      el("span.note", title),
      el("strong", whole(values.at(-1) ?? 0)),
      el(
        "div.trend",
        el("svg", drawing, el("polyline", { points, stroke: color })),
        `Peak ${whole(peak)} in ${minutes}`,
      ),
    );
  };
  return el(
    "section.traffic",
    { "aria-label": "Traffic" },
    meter("events_per_second", "Events per second", SCORE),
    meter("lag", "Lag, in events", SERIES[2]),
    meter("dead_letters", "Dead letters", WARM),
  );
}
