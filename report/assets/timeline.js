// The stream's volume, with a flag for each of the main events.

const FLAG_LANES = 4;
const LANE_HEIGHT = 24;

function timeline(entries, flagged, shade, name) {
  const { period } = page;
  const bins = binned(timelinePeriod());
  const [volume, marked] = [
    totals(bins, page.volume),
    totals(bins, ...entries.map(({ story }) => seriesOf(story))),
  ];
  const flags = placeFlags(flagged, bins);
  const stems = flags.map(({ x, place }) => ({
    ...rule(x),
    line: { color: colour(shade), width: 1 },
    opacity: 0.4,
    y0: marked[place] / (1.05 * largest(volume)),
    layer: "above",
  }));
  const chosen = {
    type: "rect",
    x0: hourOnAxis(period.start),
    x1: hourOnAxis(period.stop),
    yref: "paper",
    y0: 0,
    y1: 1,
  };
  const highlight =
    period.span === "hour"
      ? [{ ...chosen, fillcolor: colour("wash"), line: { width: 0 }, layer: "below" }]
      : [];

  const select = (first, last) =>
    go({ ...during({ start: bins.period(first).start, stop: bins.period(last).stop }), more: null });
  const placeAt = (x) =>
    Math.max(
      bins.walls.findLastIndex(
        (wall) => wall <= Date.parse(x.replace(" ", "T").padEnd(16, "T00:00").slice(0, 16) + "Z"),
      ),
      0,
    );
  const drawn = chart(
    `Posts by the ${bins.unit}`,
    [columns(bins, volume, "volume", "posts"), columns(bins, marked, shade, name)],
    {
      x: { ...binAxis(bins), fixedrange: false },
      y: { range: [0, 1.05 * largest(volume) || 1] },
      margin: { ...MARGIN, t: 0 },
      shapes: [...highlight, ...stems],
      dragmode: "select",
      selectdirection: "h",
    },
    {
      plotly_click: ({ points }) => select(points[0].pointIndex, points[0].pointIndex),
      plotly_selected: (selection) =>
        selection?.range && select(...selection.range.x.map(placeAt).sort((a, b) => a - b)),
    },
  );
  const lanes = largest(flags.map(({ lane }) => lane + 1));
  return h(
    "section.card.timeline",
    h(
      ".flags",
      {
        style: `height: ${lanes * LANE_HEIGHT}px; margin: 0 ${MARGIN.r}px 0 ${MARGIN.l}px; --shade: var(--${shade})`,
      },
      flags.map(flag),
    ),
    drawn,
    h(
      ".caption",
      legend(["volume", `Posts by the ${bins.unit}`], [shade, capitalised(name)]),
      h("span.hint", `Click for one ${bins.unit}, or drag across several`),
    ),
  );
}

// An hour is shown within its day, and a run of a few hours with some room around it.
function timelinePeriod() {
  const { period, clock, overview } = page;
  if (period.span === "hour") return clock.hoursOf(clock.dayOf(period.start));
  if (period.span === "day") return period;
  const start = Math.max(period.start, overview.extent.start);
  const stop = Math.max(Math.min(period.stop, overview.extent.stop), start);
  const room = period.span === "all" ? Math.max(6 - ((stop - start) >> 1), 0) : +(start === stop);
  return { start: start - room, stop: stop + room };
}

// Every flag first gets room for its number, if there is any. Then the bigger events make room for their words.
function placeFlags(entries, bins) {
  const width = byId("view").clientWidth - MARGIN.l - MARGIN.r - 42;
  const flags = entries.map(({ story, peak }, at) => {
    const place = bins.placeOf(peak);
    const wall = bins.walls[place] + bins.length / 2;
    return {
      story,
      place,
      rank: at + 1,
      x: onAxis(wall),
      share: (wall - bins.walls[0]) / (bins.walls.at(-1) + bins.length - bins.walls[0]),
    };
  });
  const ruler = Object.assign(h("canvas").getContext("2d"), {
    font: `12px ${getComputedStyle(document.body).fontFamily}`,
  });
  const settle = (flag, label) => {
    const length = label ? 38 + ruler.measureText(label).width : 25;
    const spots = sequence(0, 2 * FLAG_LANES).map((at) => {
      const left = flag.share * width - (at % 2) * length;
      return { label, lane: at >> 1, isFlipped: at % 2 === 1, left, right: left + length };
    });
    const isFree = ({ lane, left, right }) =>
      left >= -MARGIN.l &&
      right <= width + MARGIN.r &&
      flags.every(
        (other) => other === flag || other.lane !== lane || other.right <= left || other.left >= right,
      );
    Object.assign(flag, spots.find(isFree));
  };
  for (const flag of flags) settle(flag, "");
  for (const flag of flags) settle(flag, keyWords(flag.story));
  return flags.filter(({ lane }) => lane != null);
}

// Up to two terms, of which neither is only a part of the other.
function keyWords({ terms }) {
  const [first = "", ...rest] = terms.filter((term) => !term.startsWith("@"));
  const second = rest.find(
    (term) => !term.includes(first.replace("#", "")) && !first.includes(term.replace("#", "")),
  );
  return second && first.length + second.length < 20 ? `${first} ${second}` : first.slice(0, 28);
}

function flag({ story, rank, label, lane, share, isFlipped, left, right }) {
  const name = {
    href: link({ story: story.id }),
    title: titleOf(story),
    style: `max-width: ${right - left - 3}px`,
  };
  const style = `left: ${100 * share}%; height: ${(lane + 1) * LANE_HEIGHT}px`;
  return h(
    isFlipped ? ".flag.flipped" : ".flag",
    { style },
    h("a", name, h("b", `${rank}`), label && h("bdi", label)),
  );
}
