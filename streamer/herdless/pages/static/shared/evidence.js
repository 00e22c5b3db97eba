// The evidence of herding, for the site and by category.

const DESIGNS = {
  blind: "an experiment that hid the ratings from some raters.",
  rounding: "the jumps in the rounded average that raters saw.",
  sequence: "the order of ratings alone. It is the weakest, as changing quality can pass for herding.",
};

/** An interval that is wider says nothing, as a pull lies between 0 and 1. */
const WIDEST_PULL = 3;

/** The rest of what the site's test found, after its headline. */
function conclusionDetails({ details, warnings }) {
  return [details.map((text) => el("p", text)), warnings.map((text) => el("p.problem", text))];
}

/** A category too small for a model of its own has nothing of its own to draw, nor has a correction of 0.00. */
const hasFigures = (model) => model.corrected && !model.pooled && model.effect >= NOTICEABLE;

/** One table of them all, and then the figures of those that have any. `wrap` makes the element around a name. */
function evidenceByCategory(models, levels, wrap = (_, name) => name) {
  const designs = Object.entries(DESIGNS).filter(([name]) => models.some(({ design }) => design === name));
  const pull = ({ pull, pull_low, pull_high }) =>
    pull === null || pull_high - pull_low > WIDEST_PULL
      ? "–"
      : `${signed(pull)} (${signed(pull_low)} to ${signed(pull_high)})`;
  const columns = [
    ["Category", (model) => wrap(model, el("bdi", categoryName(model.category))), "name"],
    ["Finding", (model) => model.finding, "text"],
    designs.length > 0 && ["Design", (model) => model.design ?? "–", "number"],
    designs.length > 0 && ["Pull (90% interval)", pull, "number"],
    ["Ratings used", (model) => (model.pooled ? "–" : whole(model.ratings_used)), "number"],
    ["Typical correction", (model) => (model.corrected ? fixed(model.effect) : "none"), "number"],
  ];
  const terms = [
    ["Finding:", "what a category's own ratings show. Its pull and its correction also borrow from the whole site."],
    ["Pull:", "how far the next rating moves for each point more in the average on show."],
    ...designs.map(([name, meaning]) => [`Design “${name}”:`, meaning]),
  ];
  return (
    models.length > 0 && [
      card(
        "By category",
        "",
        table(columns, models, (model) => model.category),
        designs.length > 0 && glossary(terms),
      ),
      models.filter(hasFigures).map((model) => modelPanel(model, levels)),
    ]
  );
}

function modelPanel(model, levels) {
  const badges = [el("span.badge", model.finding), model.pinned && el("span.badge", "pinned")];
  const influence = "Green makes the next rating likelier, and orange less likely (Figure 5).";
  return el(
    "section.card.model",
    { key: model.category },
    el("h2", el("bdi", categoryName(model.category)), " ", badges),
    el("p", model.grounds),
    hasFigures(model) &&
      el(
        "div.columns",
        h(Strength, { model }),
        figure("Which ratings sway which, θ", influence, influenceChart(model, levels)),
      ),
  );
}

/** Figure 4. The paper's fitted curve starts hidden, as it can dwarf the estimate. */
function Strength({ model: { knots, f, growth_a, growth_b } }) {
  const [curved, setCurved] = useState(false);
  const traces = [{ ...line(curved ? "f" : "", knots, f, SCORE), mode: "lines+markers", marker: { size: 5 } }];
  const curve = knots.map((n) => growth_a * Math.exp(growth_b * n) - 1);
  if (curved) traces.push(line("a·exp(bn) − 1", knots, curve, RAW, "dot"));
  const x = { title: "Rating number", type: "log", tickvals: knots.filter((_, at) => at % 2 === 0) };
  const box = el("input", { type: "checkbox", checked: curved, onChange: () => setCurved(!curved) });
  return figure("Strength of herding, f", "How hard the history pulls as it grows (Figure 4).", [
    growth_a !== null && el("label.tick.note", box, "Add the paper's fitted curve"),
    chart(traces, { x, y: { title: "Strength, f", rangemode: "tozero" } }),
  ]);
}

/** Figure 5. */
function influenceChart(model, levels) {
  const [names, most] = [levels.map(String), Math.max(1e-9, ...model.theta.flat().map(Math.abs))];
  const heat = {
    type: "heatmap",
    x: names,
    y: names,
    z: model.theta,
    zmin: -most,
    zmax: most,
    xgap: 2,
    ygap: 2,
    colorscale: [
      [0, WARM],
      [0.5, "#f6f7f9"],
      [1, SCORE],
    ],
    colorbar: { thickness: 10, outlinewidth: 0 },
    hovertemplate: "Earlier %{x}s on the next %{y}: %{z:+.2f}<extra></extra>",
  };
  const axis = (title) => ({ title, type: "category", showgrid: false });
  return chart([heat], { x: axis("Earlier ratings"), y: axis("Next rating"), hovermode: "closest" });
}
