// The report: what pages/report.py found, from the most useful to the most technical.

const listed = (found, name) => found.lists[name].map((place) => found.details[place]);

/** A row that opens to the item's charts. */
function Story({ item, history, alerts, forecast, levels, model, dumbbell, first }) {
  const [open, setOpen] = useState(first);
  const move = el("span", el("span.note", `${fixed(item.raw_mean)} → `), el("strong", fixed(item.score)));
  return el(
    "details.story",
    { open, onToggle: (event) => setOpen(event.target.open) },
    el(
      "summary",
      el(
        "span.told",
        el(
          "span",
          itemName(item, (name) => el("strong", name)),
        ),
        el("span", explainScore(item, model)),
      ),
      el("span.move", move, dumbbell(item)),
    ),
    open && [
      el(
        "div.columns.three",
        itemFigures(item, history, alerts, levels),
        figure("What if", "The raw mean after a promotion, with 90% bands.", forecastChart(forecast)),
      ),
      el("p.note", explainForecast(forecast, levels)),
    ],
  );
}

function stories(found, order, title, note) {
  const [details, { levels, model }] = [listed(found, order), found];
  const dumbbell = dumbbells(
    details.map(({ item }) => item),
    levels,
  );
  const rows = details.map((each, at) => h(Story, { ...each, levels, model, dumbbell, first: at === 0 }));
  return rows.length > 0 && card(title, `${note} ${explainSelection(order, found.least)}`, dumbbellKey(), rows);
}

function bestScores(found) {
  const best = listed(found, "score").map(({ item }) => item);
  const note = `Of all ${counted(found.items, "item")}, as herdless score lists them.`;
  return best.length > 0 && card("Best scores", note, itemTable(best, found.levels, itemName));
}

function campaigns({ alerts, campaigns: all }) {
  const effect = " “If genuine” is the score if all its ratings count, and “If fake” if none do.";
  const more = all > alerts.length ? ` These ${alerts.length} of ${whole(all)} have the most at stake.` : "";
  return all > 0 && card("Campaigns", ABOUT_CAMPAIGNS + effect + more, alertTable(alerts, itemName));
}

function evidence({ models, categories, levels }) {
  const some = `These are ${models.length} of the ${whole(categories)} categories.`;
  return [evidenceByCategory(models, levels), categories > models.length && el("p.note", some)];
}

function start() {
  const found = JSON.parse(document.querySelector("#findings").textContent);
  const size = `${counted(found.ratings, "rating")} of ${counted(found.items, "item")}`;
  document.title = `${found.name} · herdless`;
  const page = [
    el("header", el("b", "herdless"), el("span.note", { id: "summary" }, joined([el("bdi", found.name), size]))),
    el(
      "main.stack",
      headline(found),
      stories(found, "overrated", correctionTitle("overrated", found), "The largest corrections first."),
      stories(found, "underrated", correctionTitle("underrated", found), "The largest corrections first."),
      stories(found, "flattered", "Flattered by the raw mean", "Furthest above their scores, whatever the cause."),
      bestScores(found),
      campaigns(found),
      comparisons(found),
      evidence(found),
      el("p.note", CREDIT),
    ),
  ];
  render(page, document.querySelector("#page"));
}

const CREDIT =
  "Figure numbers are those of Wang, Wang and Wang, “Quantifying Herding Effects in Crowd Wisdom”, KDD 2014.";
