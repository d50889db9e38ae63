// Each chart builder returns a title, traces and axes, or a falsy value if it has no data.

// The colour-blind-safe palette of Okabe and Ito. Marker shapes also distinguish the runs.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const SHAPES = ["circle", "square", "diamond", "triangle-up", "cross", "x", "star"];
const createMarker = (index) => ({
  color: COLOURS[index % COLOURS.length],
  symbol: SHAPES[index % SHAPES.length],
  size: 9,
});
// Plotly interprets HTML tags and templates in labels.
const escapeLabel = (text) =>
  String(text)
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, "")
    .replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);
const truncateLabel = (text) =>
  escapeLabel(text.length > 28 ? `${text.slice(0, 12)}…${text.slice(-15)}` : text);
const createAxis = (text, options) => ({ title: { text }, ...options });
const createRateAxis = (text = "WER") =>
  createAxis(text, { tickformat: ".1~%", hoverformat: ".2%", rangemode: "tozero" });

function buildChangeChart({ comparisons }) {
  const modelComparisons = comparisons.filter((row) => row.model === view.model.model && row.delta != null);
  const rows = modelComparisons.toSorted(
    (a, b) => (a.category == null) - (b.category == null) || b.delta - a.delta,
  );
  if (!rows.length) return null;
  const getErrorBarLengths = (boundIndex) =>
    rows.map((row) => (row.interval ? Math.abs(row.interval[boundIndex] - row.delta) * 100 : 0));
  const y = rows.map((_, index) => index);
  const colours = { worse: COLOURS[5], better: COLOURS[2] };
  return {
    title: `Change in WER from ${rows[0].baseline} to ${view.model.model}`,
    height: Math.max(320, 120 + 26 * rows.length),
    traces: [
      {
        name: "pooled change, 95% CI",
        mode: "markers",
        y,
        x: rows.map((row) => row.delta * 100),
        marker: { size: 9, color: rows.map((row) => colours[row.verdict] ?? COLOURS[0]) },
        error_x: {
          array: getErrorBarLengths(1),
          arrayminus: getErrorBarLengths(0),
          color: "#8892a0",
          thickness: 1.5,
        },
        hoverinfo: "x",
      },
      {
        name: "median",
        mode: "markers",
        y,
        x: rows.map((row) => row.median_delta * 100),
        hoverinfo: "x+name",
        marker: { symbol: "diamond-open", size: 8, color: COLOURS[3] },
      },
      {
        name: "tolerance",
        mode: "markers",
        y,
        x: rows.map((row) => row.tolerance * 100),
        hoverinfo: "x+name",
        marker: { symbol: "line-ns-open", size: 18, color: COLOURS[1], line: { width: 2 } },
      },
    ],
    xaxis: createAxis("change in WER, percentage points (right is worse)", {
      hoverformat: "+.2f",
      rangemode: "tozero",
    }),
    yaxis: {
      tickvals: y,
      ticktext: rows.map((row) => `${truncateLabel(row.category ?? "overall")} · ${row.verdict}`),
      autorange: "reversed",
      zeroline: false,
    },
  };
}

// log(1 + x) is logarithmic for large rates and is defined at zero.
function buildDistributionChart({ runs }) {
  const toLogScale = (rate) => Math.log10(1 + rate * 100);
  const ticks = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 10000];
  const traces = runs.map((run, index) => {
    const rates = run.outputs.map((output) => output.wer).filter((rate) => rate != null);
    return {
      type: "box",
      name: truncateLabel(run.title),
      y: rates.map(toLogScale),
      x0: index,
      hoverinfo: "skip",
      showlegend: false,
      boxpoints: rates.length <= 300 ? "all" : "outliers",
      pointpos: 0,
      jitter: 0.4,
      marker: { ...createMarker(index), size: 4, opacity: 0.6 },
    };
  });
  return (
    traces.some((trace) => trace.y.length) && {
      title: "Distribution of per-case WER",
      traces,
      xaxis: {
        tickvals: runs.map((_, index) => index),
        ticktext: runs.map((run) => truncateLabel(run.title)),
        zeroline: false,
      },
      yaxis: createAxis("WER (log scale)", {
        tickvals: ticks.map((tick) => toLogScale(tick / 100)),
        ticktext: ticks.map((tick) => `${tick}%`),
      }),
    }
  );
}

function buildSpeakerChart() {
  const { model, comparisonRun } = view;
  const names = Object.keys(model.speakers).filter(
    (name) => model.speakers[name] != null && comparisonRun?.speakers[name] != null,
  );
  if (names.length < 2) return null;
  const [x, y] = [comparisonRun, model].map((run) => names.map((name) => run.speakers[name]));
  const maxWer = [...x, ...y].reduce((a, b) => Math.max(a, b));
  return {
    title: "WER by speaker (above the diagonal is worse)",
    traces: [
      {
        mode: "lines",
        x: [0, maxWer],
        y: [0, maxWer],
        line: { color: "#8892a0", dash: "dot" },
        hoverinfo: "skip",
        showlegend: false,
      },
      {
        mode: "markers",
        x,
        y,
        text: names.map(escapeLabel),
        marker: { ...createMarker(0), size: 7, opacity: 0.7 },
        hoverinfo: "text+x+y",
        showlegend: false,
      },
    ],
    xaxis: createRateAxis(truncateLabel(comparisonRun.title)),
    yaxis: createRateAxis(truncateLabel(model.title)),
  };
}

function buildSpeedChart({ runs }) {
  const traces = runs.flatMap((run, index) =>
    run.overall.rtfx && run.overall.wer != null
      ? [
          {
            name: truncateLabel(run.title),
            mode: "markers",
            x: [run.overall.rtfx],
            y: [run.overall.wer],
            marker: { ...createMarker(index), size: 12 },
            cliponaxis: false,
          },
        ]
      : [],
  );
  return (
    traces.length > 0 && {
      title: "WER vs. speed",
      traces,
      yaxis: createRateAxis(),
      xaxis: createAxis("seconds of audio per second (RTFx)", { rangemode: "tozero", hoverformat: ".1f" }),
    }
  );
}

function buildHistoryChart({ trend }) {
  const runNumbers = [...new Set(trend.map(([run]) => run))];
  const traces = [...Map.groupBy(trend, (point) => point[3])].map(([model, points], index) => ({
    name: truncateLabel(model),
    mode: "lines+markers",
    marker: createMarker(index),
    hoverinfo: "text+y+name",
    cliponaxis: false,
    x: points.map(([run]) => run),
    y: points.map((point) => point[4]),
    text: points.map(([run, time, commit]) =>
      escapeLabel(`run ${run}, ${time} ${commit?.slice(0, 8) ?? ""}`),
    ),
  }));
  return (
    runNumbers.length > 1 && {
      title: "WER history",
      traces,
      yaxis: createRateAxis(),
      xaxis: createAxis("run number", {
        tickformat: "d",
        dtick: runNumbers.at(-1) - runNumbers[0] < 12 ? 1 : undefined,
      }),
    }
  );
}

function buildSnrChart({ runs, snr }) {
  const names = Object.keys(snr).sort((a, b) => snr[b] - snr[a]);
  return (
    names.length > 0 && {
      title: "WER vs. signal-to-noise ratio",
      yaxis: createRateAxis(),
      xaxis: createAxis("SNR in dB (right is noisier)", {
        autorange: "reversed",
        zeroline: false,
        tickvals: Object.values(snr),
      }),
      traces: runs.map((run, index) => ({
        name: truncateLabel(run.title),
        mode: "lines+markers",
        marker: createMarker(index),
        text: names.map(escapeLabel),
        x: names.map((name) => snr[name]),
        y: names.map((name) => run.conditions[name]),
      })),
    }
  );
}

// Plotly is large, so it is loaded only when a chart enters the viewport.
function drawChart(node, chart) {
  if (!globalThis.Plotly) document.body.append(createElement("script", { text: $("plotly").textContent }));
  const grid = { gridcolor: "#8892a033", zerolinecolor: "#8892a0", automargin: true };
  Plotly.newPlot(
    node,
    chart.traces,
    {
      xaxis: { ...grid, ...chart.xaxis },
      yaxis: { ...grid, ...chart.yaxis },
      margin: { t: 10, r: 10, b: 40, l: 50 },
      paper_bgcolor: "#0000",
      plot_bgcolor: "#0000",
      dragmode: false,
      font: { color: getComputedStyle(node).color, family: "system-ui, sans-serif" },
      showlegend: true,
      legend: { orientation: "h", yanchor: "bottom", y: 1.02 },
    },
    { displayModeBar: false, responsive: true },
  );
}

function showCharts() {
  const builders = [
    buildChangeChart,
    buildDistributionChart,
    buildSpeakerChart,
    buildSpeedChart,
    buildHistoryChart,
    buildSnrChart,
  ];
  const cards = builders
    .map((buildChart) => buildChart(view.plan))
    .filter(Boolean)
    .map((chart) => {
      const node = createElement("div", {
        role: "img",
        ariaLabel: chart.title,
        style: `height: ${chart.height ?? 320}px`,
      });
      const observer = new IntersectionObserver((entries) => {
        if (!entries.some((entry) => entry.isIntersecting)) return;
        observer.disconnect();
        drawChart(node, chart);
      });
      observer.observe(node);
      return createElement("div", { className: "card" }, createElement("h3", {}, chart.title), node);
    });
  for (const plot of document.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
  $("plots").replaceChildren(...cards);
  $("charts").hidden = !cards.length;
}
