// The charts of an item.

const HISTORY_AXES = { x: { title: "Ratings so far" }, y: { title: "Rating" } };

function meanLine(name, history, color) {
  return { ...line(name, history.ratings, history.mean, color), text: history.times?.map((time) => time.slice(0, 10)) };
}

function scoreLine(item, color) {
  return { ...line("Score", [0, item.count], [item.score, item.score], color, "dash"), hoverinfo: "skip" };
}

function historyChart(item, history, alerts) {
  const level = (value) => [value, value];
  const interval = band("90% interval", [0, item.count], level(item.score_low), level(item.score_high), SCORE);
  const values = [...history.mean, item.score_low, item.score_high];
  const [low, high] = [level(Math.min(...values)), level(Math.max(...values))];
  // The outline keeps a campaign in sight on a history many times its length.
  const outline = { mode: "lines", line: { color: WARM, width: 1 } };
  const campaigns = alerts.map(({ first, last }, at) => ({
    ...band(at ? "" : "Campaign", [first - 1, last], low, high, WARM),
    ...outline,
  }));
  return chart([meanLine("Raw mean", history, RAW), scoreLine(item, SCORE), interval, ...campaigns], HISTORY_AXES);
}

function distributionChart(item, levels) {
  const bars = (name, y, color) => ({ type: "bar", name, x: levels.map(String), y, marker: { color } });
  const given = item.histogram.map((count) => count / item.count);
  const layout = { x: { title: "Rating", type: "category" }, y: { title: "Share of ratings", tickformat: ".0%" } };
  return chart([bars("As given", given, RAW), bars("As scored", item.distribution, SCORE)], layout);
}

function forecastChart(forecast) {
  const x = [0, ...forecast.path_ratings];
  const traces = (name, outlook, start, color) => [
    band("", x, [start, ...outlook.path_low], [start, ...outlook.path_high], color),
    line(name, x, [start, ...outlook.path_mean], color),
  ];
  return chart(
    [
      ...traces("Left alone", forecast.without ?? forecast, forecast.raw_mean, SCORE),
      ...(forecast.without ? traces("With the added ratings", forecast, forecast.mean_injected, WARM) : []),
    ],
    { x: { title: "Further ratings" }, y: { title: "Raw mean" } },
  );
}
