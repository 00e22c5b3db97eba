// Items and their campaigns, as the dashboard and the report both show them. `levels` are the ratings on the scale.

/** Draws an item's raw mean as a ring and its score as a dot, on the stretch of the scale that these items cover. */
function dumbbells(items, levels) {
  const rated = items.filter((item) => item.count > 0);
  const values = rated.flatMap((item) => [item.raw_mean, item.score_low, item.score_high]);
  const low = levels.findLast((level) => level <= Math.min(...values)) ?? levels[0];
  const high = levels.find((level) => level >= Math.max(...values)) ?? levels.at(-1);
  const at = (value) => `${(100 * (value - low)) / (high - low || 1)}%`;
  return (item) => {
    const label = `90% interval ${fixed(item.score_low)} to ${fixed(item.score_high)}`;
    const marks = [
      stretch("line.axis", "0%", "100%"),
      stretch("line.interval", at(item.score_low), at(item.score_high)),
      item.count > 0 && dot("circle.raw", at(item.raw_mean)),
      dot("circle.score", at(item.score)),
    ];
    const drawing = el("svg", { "aria-hidden": true }, marks);
    return el("span.dumbbell", { role: "img", title: label }, el("span", `${low}`), drawing, el("span", `${high}`));
  };
}

const stretch = (name, x1, x2) => el(name, { x1, x2, y1: "50%", y2: "50%" });
const dot = (name, cx) => el(name, { cx, cy: "50%", r: 4.5 });

function dumbbellKey() {
  const entry = (mark, text) => el("li", el("svg.swatch", { "aria-hidden": true }, mark), text);
  return el(
    "ul.key",
    entry(dot("circle.raw", "50%"), "Raw mean"),
    entry(dot("circle.score", "50%"), "Score"),
    entry(stretch("line.interval", "25%", "75%"), "The score's 90% interval"),
  );
}

function adjustment(value) {
  return el(Math.abs(value) < NOTICEABLE ? "span.nil" : value < 0 ? "span.down" : "span.up", signed(value));
}

/** `wrap` makes the element around the title. The id is always shown, as titles repeat. */
function itemName(item, wrap = (name) => name) {
  const notes = [
    item.title && item.item_id,
    item.category && categoriesOf(item),
    item.available === false && "unavailable",
  ].filter(Boolean);
  return [wrap(el("bdi", nameOf(item))), " ", el("span.note.aside", joined(notes.map((note) => el("bdi", note))))];
}

const joined = (parts) => parts.filter(Boolean).flatMap((part, at) => (at ? [" · ", part] : [part]));

/** `name` makes the cell that names an item. */
function itemTable(items, levels, name) {
  const columns = [
    ["Item", name, "name"],
    ["Score", (item) => el("strong", fixed(item.score)), "number"],
    ["Raw mean", (item) => fixed(item.raw_mean), "number"],
    ["Ratings", (item) => whole(item.count), "number"],
    ["Herding", (item) => adjustment(item.herding_adjustment), "number"],
    items.some((item) => item.campaign_adjustment) && [
      "Campaigns",
      (item) => adjustment(item.campaign_adjustment),
      "number",
    ],
    ["Raw mean and score", dumbbells(items, levels), "wide"],
  ];
  return el(
    "div.list",
    dumbbellKey(),
    table(columns, items, (item) => item.item_id),
  );
}

function verdictBadge({ verdict }) {
  return el(verdict ? "span.badge" : "span.badge.warn", verdict ?? "open");
}

function alertTable(alerts, name, heading = "Item") {
  const columns = [
    [heading, name, "name"],
    ["From (UTC)", (alert) => moment(alert.start), "number"],
    ["Ratings", (alert) => whole(alert.count), "number"],
    ["Their mean", (alert) => fixed(alert.mean), "number"],
    ["Newcomers", (alert) => percent(alert.newcomers / alert.count), "number"],
    ["Score", (alert) => el("strong", fixed(alert.score)), "number"],
    ["If genuine", (alert) => fixed(alert.score_with), "number"],
    ["If fake", (alert) => fixed(alert.score_without), "number"],
    ["Verdict", verdictBadge, "number"],
  ];
  return table(columns, alerts, (alert) => `${alert.item_id}@${alert.start}`);
}

function itemFigures(item, history, alerts, levels) {
  return [
    figure("History", "The raw mean as ratings came in.", historyChart(item, history, alerts)),
    figure("Distribution", "The ratings as given, and as the score sees them.", distributionChart(item, levels)),
  ];
}
