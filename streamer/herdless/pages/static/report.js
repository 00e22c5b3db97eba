// The report: what pages/report.py found, from the most useful to the most technical.

const found = JSON.parse(document.querySelector("#findings").textContent);
const listed = (name) => found.lists[name].map((place) => found.details[place]);

function headline() {
  const { corrected, categories, model } = found;
  if (!found.items) return ["No item has a score", "Every rating was withdrawn."];
  if (corrected) {
    const where = categories > 1 ? ` in ${corrected} of ${counted(categories, "category", "categories")}` : "";
    const claim = model === "heard" ? "Raters are swayed" : `The model ${model} assumes that raters are swayed`;
    return [
      "These products are overrated, and here is why",
      `${claim} by the ratings that they see${where}. A score estimates what an item would get if nobody saw the others' ratings.`,
    ];
  }
  const verdict = model === "heard" ? "No evidence of herding" : `The model ${model} does not look for herding`;
  return [verdict, "No score is corrected for it. Some products are still overrated, because a raw mean of few ratings is partly luck."];
}

/** A row that opens to the item's charts. */
function story({ item, history, forecast }, at, dumbbell) {
  const figures = el("div.columns.three");
  const row = el(
    "details.story",
    el(
      "summary",
      el("div", el("strong", el("bdi", nameOf(item))), el("span.note.aside", categoriesOf(item)), el("p", explainScore(item))),
      el("div.move", el("span", el("span.note", `${fixed(item.raw_mean)} → `), el("strong", fixed(item.score))), dumbbell(item)),
    ),
    figures,
  );
  row.ontoggle = () => {
    if (figures.firstChild) return;
    const whatIf = figure("What if", "The raw mean after a promotion, with 90% bands.", forecastChart(forecast));
    fill(figures, itemFigures(item, history, found.levels), whatIf);
    row.append(el("p.note", explainForecast(forecast, found.levels)));
  };
  row.open = at === 0;
  return row;
}

function stories(name, title, note) {
  const details = listed(name);
  const dumbbell = dumbbells(details.map(({ item }) => item));
  const among = found.least > 1 ? ` Among items with ${found.least} ratings or more.` : "";
  return details.length > 0 && card(title, note + among, details.map((each, at) => story(each, at, dumbbell)));
}

function comparisons() {
  const [scoredAlike, ratedAlike] = [listed("same_score"), listed("same_mean")];
  const promotion = ratedAlike[0]?.forecast.injected.at(-1);
  const gaps = found.gaps.slice(0, SERIES.length);
  const whose = gaps.length < found.categories ? `, for ${gaps.length} of ${whole(found.categories)}` : "";
  const figures = [
    gaps.length > 0 && figure("How far raw means are from scores", `By category${whose} (Figure 6).`, gapChart(gaps)),
    scoredAlike.length > 0 &&
      figure("The same score, different raw means", "Two items. Their scores are dashed (Figure 7).", historyChart(scoredAlike)),
    ratedAlike.length > 0 &&
      figure(`What ${promotion} top ratings would do`, "Two like items. Dashed is without them (Figure 8).", whatIfChart(ratedAlike)),
  ].filter(Boolean);
  return figures.length > 0 && card("Across the site", "", el("div.columns.three", figures));
}

function evidence() {
  const [herded, plain] = [true, false].map((corrected) => found.models.filter((model) => model.corrected === corrected));
  const columns = [
    ["Category", (model) => el("bdi", categoryName(model.category)), "name"],
    ["Finding", (model) => explainEvidence(model).join(". ")],
  ];
  const hint = "Figures 4 and 5 are drawn where scores are corrected. With --model heard-paper, the paper's own estimator assumes herding everywhere.";
  return [
    herded.map((model) => modelPanel(model, found.levels)),
    plain.length > 0 && card("Categories without a correction", herded.length ? "" : hint, table(columns, plain)),
    found.categories > found.models.length && el("p.note", `The evidence of ${found.models.length} of ${whole(found.categories)} categories is shown.`),
  ];
}

const [title, standfirst] = headline();
const best = listed("score").map(({ item }) => item);
const plainName = (item) => el("bdi", nameOf(item));
const moreBursts = found.bursts > found.alerts.length ? ` The ${found.alerts.length} that move a score most, of ${whole(found.bursts)}.` : "";
document.title = `${found.name} · herdless`;
fill(document.querySelector("#summary"), el("bdi", found.name), ` · ${counted(found.ratings, "rating")} of ${counted(found.items, "item")}`);
fill(
  document.querySelector("main"),
  el("div.headline", el("h1", title), el("p.lead", standfirst)),
  stories("overrated", "Overrated through herding", "The largest corrections first. Open an item for its charts."),
  stories("underrated", "Underrated through herding", "These were held down by the ratings before."),
  stories("flattered", "Flattered by the raw mean", "Furthest above their scores, whatever the cause."),
  best.length > 0 && card("Best scores", "", itemTable(best, plainName)),
  found.bursts > 0 && card("Bursts", ABOUT_BURSTS + moreBursts, alertTable(found.alerts, plainName)),
  comparisons(),
  evidence(),
  el("p.note", "Figure numbers are those of Wang, Wang and Wang, “Quantifying Herding Effects in Crowd Wisdom”, KDD 2014."),
);
