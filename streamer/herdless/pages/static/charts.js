// Every chart. Each function gives an element, which is drawn once it comes into view.

const [RAW, SCORE, WARM, INK, GRID] = ["#8a94a3", "#0f766e", "#c2410c", "#1c2430", "#e8ebef"];
const SERIES = [SCORE, WARM, "#4f46e5", "#a16207", "#be185d", "#0369a1", "#4d7c0f", "#64748b"];

/** Plotly reads a few HTML tags in labels, links among them. */
function label(text) {
  const short = [...text].length > 36 ? `${[...text].slice(0, 35).join("")}…` : text;
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

const inView = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && target.draw()),
  { rootMargin: "600px" },
);
addEventListener("beforeprint", () => document.querySelectorAll(".chart").forEach((element) => element.draw()));

function chart(traces, { x = {}, y = {}, ...layout }, element = el("div.chart")) {
  const axis = ({ title, ...rest }) => ({
    title: { text: title, standoff: 6 },
    gridcolor: GRID,
    zeroline: false,
    fixedrange: true,
    automargin: true,
    ticklabelstandoff: 4,
    ...rest,
  });
  const whole = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: INK },
    margin: { l: 40, r: 12, t: 8, b: 24 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    hovermode: "x unified",
    xaxis: axis(x),
    yaxis: axis(y),
    ...layout,
  };
  element.draw = () => {
    inView.unobserve(element);
    if (element.isConnected) Plotly.react(element, traces, whole, { displayModeBar: false, responsive: true });
  };
  inView.observe(element);
  return element;
}

/** Plotly keeps a chart alive through its listeners, so one that leaves the page must be released. */
function releaseCharts(within) {
  for (const element of within.querySelectorAll(".chart")) {
    inView.unobserve(element);
    Plotly.purge(element);
  }
}

function line(name, x, y, color, dash) {
  const mode = x.length > 1 ? "lines" : "markers";
  return { name, x, y, mode, line: { color, dash, width: 2 }, marker: { color, size: 8 }, yhoverformat: ".2f" };
}

function band(name, x, low, high, color) {
  const [edge, outline] = [[...x, ...x.toReversed()], [...low, ...high.toReversed()]];
  const look = { fill: "toself", fillcolor: `${color}22`, mode: "none", hoverinfo: "skip" };
  return { name, x: edge, y: outline, showlegend: Boolean(name), ...look };
}

function trafficChart(samples, field, color, element) {
  const trace = line("", samples.map(({ time }) => new Date(1000 * time)), samples.map((at) => at[field]), color);
  const filled = { ...trace, fill: "tozeroy", fillcolor: `${color}18`, hovertemplate: "%{y:,.0f}<extra></extra>" };
  const top = Math.max(4, 1.1 * Math.max(...trace.y));
  const layout = { x: { type: "date", tickformat: "%H:%M:%S", nticks: 4 }, y: { range: [0, top], nticks: 4 } };
  return chart([filled], layout, element);
}

/** Figure 7 when there are two: each item's raw mean as it grew, and its score. */
function historyChart(details) {
  const traces = details.flatMap(({ item, history }, at) => {
    const [alone, ends] = [details.length === 1, [0, item.count]];
    const mean = line(alone ? "Raw mean" : label(nameOf(item)), history.ratings, history.mean, alone ? RAW : SERIES[at]);
    return [
      { ...mean, text: history.times?.map((time) => time.slice(0, 10)) },
      { ...line("Score", ends, [item.score, item.score], SERIES[at], "dash"), showlegend: alone, hoverinfo: "skip" },
      ...(alone ? [band("90% interval", ends, ends.map(() => item.score_low), ends.map(() => item.score_high), SCORE)] : []),
    ];
  });
  return chart(traces, { x: { title: "Ratings so far" }, y: {} });
}

function distributionChart(item, levels) {
  const bars = (name, y, color) => ({ type: "bar", name, x: levels.map(String), y, marker: { color } });
  const given = item.histogram.map((count) => count / item.count);
  const layout = { x: { title: "Rating", type: "category" }, y: { tickformat: ".0%" } };
  return chart([bars("As given", given, RAW), bars("Intrinsic", item.distribution, SCORE)], layout);
}

function path(forecast, outlook, start) {
  const from = (values) => [start, ...values];
  return [[0, ...forecast.path_ratings], from(outlook.path_mean), from(outlook.path_low), from(outlook.path_high)];
}

function forecastChart(forecast) {
  const traces = (name, outlook, start, color) => {
    const [x, mean, low, high] = path(forecast, outlook, start);
    return [band("", x, low, high, color), line(name, x, mean, color)];
  };
  return chart(
    [
      ...traces("Left alone", forecast.without ?? forecast, forecast.raw_mean, SCORE),
      ...(forecast.without ? traces("With the added ratings", forecast, forecast.mean_injected, WARM) : []),
    ],
    { x: { title: "Further ratings" }, y: { title: "Raw mean" }, showlegend: true },
  );
}

/** Figure 8: the same added ratings on two items. */
function whatIfChart(details) {
  const traces = details.flatMap(({ item, forecast }, at) => [
    line(label(nameOf(item)), ...path(forecast, forecast, forecast.mean_injected).slice(0, 2), SERIES[at]),
    {
      ...line("Left alone", ...path(forecast, forecast.without, forecast.raw_mean).slice(0, 2), SERIES[at], "dash"),
      showlegend: false,
    },
  ]);
  return chart(traces, { x: { title: "Further ratings" }, y: { title: "Raw mean" } });
}

/** Figure 4. The paper's fitted curve starts hidden, as it can dwarf the estimate. */
function strengthChart(model) {
  const traces = [{ ...line("f", model.knots, model.f, SCORE), mode: "lines+markers", marker: { size: 5 } }];
  if (model.growth_a !== null) {
    const fitted = model.knots.map((n) => model.growth_a * Math.exp(model.growth_b * n) - 1);
    traces.push({ ...line("a·exp(bn) − 1", model.knots, fitted, RAW, "dot"), visible: "legendonly" });
  }
  const ticks = model.knots.filter((_, at) => at % 2 === 0);
  return chart(traces, { x: { title: "Rating number", type: "log", tickvals: ticks }, y: { rangemode: "tozero" } });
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
    colorscale: [[0, WARM], [0.5, "#f6f7f9"], [1, SCORE]],
    colorbar: { thickness: 10, outlinewidth: 0 },
    hovertemplate: "Earlier %{x}s on the next %{y}: %{z:+.2f}<extra></extra>",
  };
  const axis = (title) => ({ title, type: "category", showgrid: false });
  return chart([heat], { x: axis("Earlier ratings"), y: axis("Next rating"), hovermode: "closest" });
}

/** Figure 6, from each category's percentiles. */
function gapChart(gaps) {
  const traces = gaps.map(([name, x], at) => ({
    ...line(label(categoryName(name)), x, x.map((_, percent) => percent / 100), SERIES[at]),
    yhoverformat: ".0%",
  }));
  const axes = { x: { title: "Distance between raw mean and score" }, y: { title: "Items within it", tickformat: ".0%" } };
  return chart(traces, { ...axes, hovermode: "closest" });
}
