// One item: its score in words, its history, and its forecast.

const MOST_RATINGS = 1_000_000;

function ItemPage({ id, status, ...whatIf }) {
  const score = useAnswer(aboutItem(id, "score"));
  const item = score.data;
  useTitle(item ? nameOf(item) : id);
  if (score.error?.status === 404) {
    const search = el("a", { href: address("items", { q: id }) }, "Search the items for it");
    return pageCard(el("bdi", id), "", el("p.lead", "No item has this id. ", search));
  }
  return answered(score, () => [
    h(ItemSummary, { item, status }),
    item.count > 0 && [h(ItemPast, { item, status }), h(Forecast, { id, levels: status.levels, ...whatIf })],
  ]);
}

function ItemSummary({ item, status }) {
  const model = useAnswer(question("models", { category: item.category })).data?.models[0];
  const category = el("a", { href: address("items", { category: item.category }) }, categoryName(item.category));
  const evidence = model && el("a", { href: address("models", { id: item.category }) }, model.finding);
  const { campaign, herding, prior } = adjustments(item);
  const meaning = isPapers(status.model) ? "pulls toward mid-scale" : "allows for luck, until ratings add up";
  return pageCard(
    el("bdi", nameOf(item)),
    joined([item.title && el("bdi", item.item_id), category, evidence]),
    el("p.lead", explainScore(item, status.model)),
    el(
      "div.tiles",
      tile("Score", fixed(item.score), `90% interval ${fixed(item.score_low)} to ${fixed(item.score_high)}`),
      item.count > 0 && [
        tile("Score now", fixed(item.score_now), "its present quality, by its latest ratings"),
        tile("Raw mean", fixed(item.raw_mean), counted(item.count, "rating")),
        tile("Campaigns", adjustment(campaign), "holds back runs of extreme ratings"),
        tile("Herding", adjustment(herding), "undoes raters' pull on each other"),
        tile("Prior", adjustment(prior), meaning),
      ],
    ),
  );
}

function ItemPast({ item, status }) {
  const history = useAnswer(aboutItem(item.item_id, "history"));
  const alerts = useAnswer(question("alerts", { item_id: item.item_id, count: 100 })).data?.alerts ?? [];
  const link = (alert) => el("a", { href: campaignAddress(alert) }, "Review this campaign");
  return [
    alerts.length > 0 && card("Campaigns", ABOUT_CAMPAIGNS, alertTable(alerts, link, "Alert")),
    card(
      "Ratings",
      "",
      answered(history, (data) => el("div.columns", itemFigures(item, data, alerts, status.levels))),
    ),
  ];
}

/** The fields hold text, so that whatever was typed stays there while the message says what is wrong with it. */
function Forecast({ id, levels, next = "100", add = "0", rating, change }) {
  const [ahead, added] = [countIn(next, 1), countIn(add.trim() || "0", 0)];
  const ratings = levels.map(String).toReversed();
  const level = ratings.includes(rating) ? rating : ratings[0];
  const mistake = (title, least) => `“${title}” takes a whole number from ${least} to ${whole(MOST_RATINGS)}.`;
  const mistakes = [ahead === null && mistake("Look ahead", 1), added === null && mistake("What if I add", 0)].filter(
    Boolean,
  );
  const asked = aboutItem(id, "forecast", { next: ahead, inject: added ? `${added}x${level}` : null });
  const forecast = useAnswer(mistakes.length ? null : asked, { typed: true });
  const number = (name, text, count) => {
    const properties = { inputMode: "numeric", size: 8, "aria-invalid": count === null, "aria-describedby": "mistake" };
    return textInput(text, (typed) => change({ [name]: typed }), properties);
  };
  return card(
    "Forecast",
    "Where the raw mean is heading, with its 90% band.",
    el(
      "div.controls",
      field("Look ahead", number("next", next, ahead)),
      field("What if I add", number("add", add, added)),
      field(
        "Ratings of",
        choice(
          ratings.map((each) => [each, each]),
          level,
          (rating) => change({ rating }),
        ),
      ),
    ),
    el(
      "div.outlook",
      el("p.problem", { id: "mistake", role: "status" }, mistakes.join(" ")),
      !mistakes.length && answered(forecast, (data) => [el("p", explainForecast(data, levels)), forecastChart(data)]),
    ),
  );
}

/** The whole number in this text, or null. Thousands may be separated by commas, as the page writes them. */
function countIn(text, least) {
  const count = /^\s*(\d+|\d{1,3}(,\d{3})+)\s*$/.test(text) ? Number(text.replaceAll(",", "")) : -1;
  return count >= least && count <= MOST_RATINGS ? count : null;
}
