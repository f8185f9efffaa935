// Plotly reads markup in its labels, so it is given numbers and dates only, never users' text.

const MARGIN = { l: 48, r: 12, t: 8, b: 40 };
const MAX_HOURLY_BARS = 24 * 21;
let chartLibrary;

function loadCharts() {
  return (chartLibrary ??= unpack("charts")
    .text()
    .then((script) => document.head.append(h("script", script))));
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const onAxis = (wall) => new Date(wall).toISOString().slice(0, 19);
const hourOnAxis = (hour) => onAxis(page.clock.wall(hour * HOUR));

// An element that draws itself once it is on the page. The text around it never waits for the library.
function chart(description, traces, { x, y, ...layout } = {}, listeners = {}) {
  const element = h(".chart", { role: "img", "aria-label": description });
  const axis = { fixedrange: true, zeroline: false, gridcolor: colour("grid"), linecolor: colour("line") };
  element.draw = async () => {
    await loadCharts();
    if (!element.isConnected) return;
    const look = {
      margin: MARGIN,
      font: { family: getComputedStyle(element).fontFamily, size: 11, color: colour("muted") },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      showlegend: false,
      hovermode: "x unified",
      hoverlabel: {
        bgcolor: colour("card"),
        bordercolor: colour("line"),
        font: { color: colour("ink"), size: 12 },
      },
      dragmode: false,
      barmode: "overlay",
      xaxis: {
        ...axis,
        type: "date",
        showgrid: false,
        showline: true,
        tickangle: 0,
        spikethickness: -2,
        spikecolor: colour("muted"),
        ...x,
      },
      yaxis: { ...axis, rangemode: "tozero", nticks: 4, ticklabelstandoff: 6, ...y },
    };
    await Plotly.newPlot(
      element,
      traces,
      { ...look, ...layout },
      { displayModeBar: false, doubleClick: false, showTips: false },
    );
    for (const [name, listener] of Object.entries(listeners)) element.on(name, listener);
  };
  return element;
}

// A period cut into hours, or into local days if there are too many of those.
function binned(period) {
  const { clock } = page;
  if (period.stop - period.start <= MAX_HOURLY_BARS) {
    const hours = sequence(period.start, period.stop);
    const walls = hours.map((hour) => clock.wall(hour * HOUR));
    return {
      unit: "hour",
      length: HOUR,
      walls,
      placeOf: (hour) => hour - period.start,
      period: (at) => ({ start: hours[at], stop: hours[at] + 1 }),
    };
  }
  const first = clock.dayOf(period.start);
  const walls = sequence(first, clock.dayOf(period.stop - 1) + 1).map((day) => day * DAY);
  return {
    unit: "day",
    length: DAY,
    walls,
    placeOf: (hour) => clock.dayOf(hour) - first,
    period: (at) => clock.hoursOf(first + at),
  };
}

function totals(bins, ...series) {
  const sums = bins.walls.map(() => 0);
  for (const one of series) {
    for (const [hour, posts] of one) if (bins.placeOf(hour) in sums) sums[bins.placeOf(hour)] += posts;
  }
  return sums;
}

function binAxis({ unit, walls, length }) {
  return {
    range: [walls[0], walls.at(-1) + length].map(onAxis),
    hoverformat: unit === "hour" ? "%a %-d %b %Y, %H:%M" : "%a %-d %b %Y",
  };
}

// Bars, or their outline where they would be thinner than a line.
function columns({ walls, length }, heights, shade, noun) {
  const trace = { x: walls.map(onAxis), y: heights, hovertemplate: `%{y:,} ${noun}<extra></extra>` };
  return walls.length > 250
    ? {
        ...trace,
        mode: "lines",
        fill: "tozeroy",
        fillcolor: colour(shade),
        line: { shape: "hv", width: 1, color: colour(shade) },
      }
    : {
        ...trace,
        type: "bar",
        offset: 0.06 * length,
        width: 0.88 * length,
        marker: { color: colour(shade), line: { width: 0 } },
      };
}

function legend(...entries) {
  return h(
    ".legend",
    entries.map(([shade, name, shape = "box"]) =>
      h("span", h(`i.${shape}`, { style: `color: var(--${shade})` }), name),
    ),
  );
}

function rule(x, shade = "muted") {
  return {
    type: "line",
    x0: x,
    x1: x,
    yref: "paper",
    y0: 0,
    y1: 1,
    layer: "below",
    line: { color: colour(shade), width: 1, dash: "dot" },
  };
}
