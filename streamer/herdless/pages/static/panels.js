// The parts that the dashboard and the report both show. `levels` are the ratings on the scale.

/** The raw mean as a ring and the score as a dot, on the stretch of the scale that these items cover. */
function dumbbells(items) {
  const values = items.flatMap((item) => [item.raw_mean, item.score_low, item.score_high]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const mark = (name, from, to = from) => {
    const element = el(name);
    element.style.left = `${(100 * (from - low)) / (high - low || 1)}%`;
    element.style.setProperty("--span", `${(100 * (to - from)) / (high - low || 1)}%`);
    return element;
  };
  return (item) =>
    el(
      "div.dumbbell",
      { title: `90% interval: ${fixed(item.score_low)} to ${fixed(item.score_high)}` },
      mark("i.interval", item.score_low, item.score_high),
      mark("i.raw", item.raw_mean),
      mark("i.score", item.score),
    );
}

function change(value) {
  return el(Math.abs(value) < NOTICEABLE ? "span.note" : value < 0 ? "span.down" : "span.up", signed(value));
}

/** `name` makes the element that names an item. */
function itemTable(items, name) {
  const key = el("span.key", el("i.raw"), " raw ", el("i.score"), " score, with 90% interval");
  return table(
    [
      ["Item", (item) => [name(item), el("span.note.aside", categoriesOf(item))], "name"],
      ["Ratings", (item) => whole(item.count), "number"],
      ["Raw mean", (item) => fixed(item.raw_mean), "number"],
      ["Score", (item) => el("strong", fixed(item.score)), "number"],
      [key, dumbbells(items), "wide"],
      ["Herding", (item) => change(item.herding_adjustment), "number"],
    ],
    items,
  );
}

function alertTable(alerts, name) {
  const period = ({ start, end }) => [...new Set([start, end].map(moment))].join(" to ");
  return table(
    [
      ["Item", name, "name"],
      ["When (UTC)", (alert) => [period(alert), !alert.historical && el("span.badge.warn", "seen live")]],
      ["Ratings", (alert) => whole(alert.count), "number"],
      ["Their mean", (alert) => fixed(alert.mean), "number"],
      ["Score with them", (alert) => fixed(alert.score_with), "number"],
      ["Without", (alert) => fixed(alert.score_without), "number"],
    ],
    alerts,
  );
}
const ABOUT_BURSTS =
  "Runs of ratings that the item's history makes very unlikely: a campaign, or real news. " +
  "They stay in the score until the site withdraws them.";

function itemFigures(item, history, levels) {
  return [
    figure("History", "The raw mean as ratings came in.", historyChart([{ item, history }])),
    figure("Distribution", "Intrinsic: if no rater saw the others.", distributionChart(item, levels)),
  ];
}

function modelPanel(model, levels) {
  const [verdict, grounds] = explainEvidence(model);
  const badges = [el(model.corrected ? "span.badge.warn" : "span.badge", verdict), model.pinned && el("span.badge", "pinned")];
  return el(
    "section.card.model",
    el("h2", el("bdi", categoryName(model.category)), badges),
    el("p", grounds),
    model.corrected &&
      el(
        "div.columns",
        figure("Strength of herding, f", "How hard the history pulls as it grows.", strengthChart(model)),
        figure("Which ratings sway which, θ", "Green makes the next rating likelier, and orange less likely.", influenceChart(model, levels)),
      ),
  );
}
