// The one element that plotly.js draws in. It is drawn once it nears the screen, and again when its data change.

const [RAW, SCORE, WARM, INK, GRID] = ["#7b8595", "#0f766e", "#c2410c", "#1c2430", "#e8ebef"];
const SERIES = [SCORE, WARM, "#4f46e5", "#a16207", "#be185d", "#0369a1", "#4d7c0f", "#64748b"];
const DASHES = { dash: "6 4", dot: "2 3" };
const LONGEST_LABEL = 36;

/** `x` and `y` are Plotly's axes, each with a `title`. A trace is in the key if it has a `name`. */
function chart(traces, layout) {
  const named = traces.filter(({ name }) => name);
  const key = el(
    "ul.key",
    named.map((trace) => el("li", swatch(trace), el("bdi", trace.name))),
  );
  return el("div.figure", named.length > 0 && key, h(Plot, { traces, layout }));
}

/** The key is not Plotly's, whose long names would squeeze the plot. */
function swatch({ line, marker, fillcolor }) {
  const stroke = { stroke: line?.color, "stroke-width": 2, "stroke-dasharray": DASHES[line?.dash] };
  return el(
    "svg.swatch",
    { "aria-hidden": true },
    line && !fillcolor
      ? el("line", { x2: "100%", y1: "50%", y2: "50%", ...stroke })
      : el("rect", { width: "100%", height: "100%", fill: fillcolor ?? marker.color, ...stroke }),
  );
}

function Plot({ traces, layout }) {
  const ref = useRef();
  useLayoutEffect(() => {
    const element = ref.current;
    // Plotly keeps a chart alive through its listeners.
    return () => window.Plotly?.purge(element);
  }, []);
  useLayoutEffect(() => {
    const stop = new AbortController();
    const draw = () => {
      if (!window.Plotly) return fetchPlotly().addEventListener("load", draw, { signal: stop.signal });
      release();
      plot(ref.current, traces, layout);
    };
    const release = () => {
      watcher.disconnect();
      stop.abort();
    };
    const watcher = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && draw(), { rootMargin: "600px" });
    watcher.observe(ref.current);
    addEventListener("beforeprint", draw, { signal: stop.signal });
    return release;
  }, [JSON.stringify([traces, layout])]);
  return el("div.chart", { ref, role: "img", "aria-label": `Chart: ${layout.y.title} by ${layout.x.title}` });
}

/** A report has the library within it. The dashboard fetches its 5 MB only once there is a chart to draw. */
function fetchPlotly() {
  const script = Object.assign(document.createElement("script"), { id: "plotly", src: "assets/plotly.js" });
  script.onerror = () => script.remove();
  return document.querySelector("#plotly") ?? document.head.appendChild(script);
}

function plot(element, traces, { x, y, ...rest }) {
  const axis = ({ title, ...own }) => ({
    title: { text: title, standoff: 8 },
    gridcolor: GRID,
    zeroline: false,
    fixedrange: true,
    automargin: true,
    ticklabelstandoff: 4,
    ...own,
  });
  const layout = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: INK },
    margin: { l: 40, r: 12, t: 8, b: 24 },
    showlegend: false,
    hovermode: "x unified",
    // Otherwise Plotly takes a swipe for itself, and the page does not scroll.
    dragmode: false,
    xaxis: axis(x),
    yaxis: axis(y),
    ...rest,
  };
  const labelled = traces.map((trace) => ({ ...trace, name: hoverLabel(trace.name ?? "") }));
  const first = !element.data;
  Plotly.react(element, labelled, layout, { displayModeBar: false, responsive: true });
  if (first) element.on("plotly_afterplot", () => makeScalable(element));
  makeScalable(element);
}

/** Plotly reads a few HTML tags in labels, links among them. */
function hoverLabel(text) {
  const letters = [...text];
  const short = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : text;
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Paper has another width than the screen, and gives no time to draw again. With a viewBox a chart scales to it. */
function makeScalable(element) {
  for (const svg of element.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
}

function line(name, x, y, color, dash) {
  const mode = x.length > 1 ? "lines" : "markers";
  return { name, x, y, mode, line: { color, dash, width: 2 }, marker: { color, size: 8 }, yhoverformat: ".2f" };
}

function band(name, x, low, high, color) {
  const [edge, outline] = [
    [...x, ...x.toReversed()],
    [...low, ...high.toReversed()],
  ];
  return { name, x: edge, y: outline, fill: "toself", fillcolor: `${color}22`, mode: "none", hoverinfo: "skip" };
}
