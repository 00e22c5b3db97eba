// The paper's figures that compare categories and items.

const fullName = (item) => (item.title ? `${item.title} (${item.item_id})` : item.item_id);

/** Figure 6, from each category's percentiles. */
function gapChart(gaps) {
  const traces = gaps.map(([name, x], at) => ({
    ...line(
      categoryName(name),
      x,
      x.map((_, step) => step / 100),
      SERIES[at],
    ),
    yhoverformat: ".0%",
  }));
  const y = { title: "Items within it", tickformat: ".0%" };
  return chart(traces, { x: { title: "Distance between raw mean and score" }, y, hovermode: "closest" });
}

/** Figure 7: each item's raw mean as it grew, and the score that they share. */
function sameScoreChart(details) {
  const means = details.map(({ item, history }, at) => meanLine(fullName(item), history, SERIES[at]));
  const [one, other] = details.map(({ item }) => item);
  const shared = { count: Math.max(one.count, other.count), score: (one.score + other.score) / 2 };
  return chart([...means, scoreLine(shared, INK)], HISTORY_AXES);
}

/** Figure 8: how far the same added ratings lift each item above where it would have been. */
function promotionChart(details) {
  const traces = details.map(({ item, forecast }, at) => {
    const later = forecast.path_mean.map((mean, step) => mean - forecast.without.path_mean[step]);
    const rises = [forecast.mean_injected - forecast.raw_mean, ...later];
    return line(
      `${fullName(item)}, ${counted(item.count, "rating")}`,
      [0, ...forecast.path_ratings],
      rises,
      SERIES[at],
    );
  });
  return chart(traces, { x: { title: "Further ratings" }, y: { title: "Rise in the raw mean", rangemode: "tozero" } });
}

function comparisons(found) {
  const [scoredAlike, ratedAlike] = [listed(found, "same_score"), listed(found, "same_mean")];
  const whose = found.gaps.length < found.categories ? `, for ${found.gaps.length} of ${whole(found.categories)}` : "";
  const figures = [
    found.gaps.length > 0 &&
      figure("How far raw means are from scores", `By category${whose} (Figure 6).`, gapChart(found.gaps)),
    scoredAlike.length > 0 &&
      figure(
        "The same score, different raw means",
        "Two items of one category (Figure 7).",
        sameScoreChart(scoredAlike),
      ),
    ratedAlike.length > 0 &&
      figure(
        `What ${ratedAlike[0].forecast.injected.at(-1)} top ratings would do`,
        "To two items with the same raw mean (Figure 8).",
        promotionChart(ratedAlike),
      ),
  ].filter(Boolean);
  return figures.length > 0 && card("Across the site", "", el("div.columns", figures));
}
