// The list of hashtags, and one tag's page. Their days are those of the zone that the run counted in.

const TAG_KINDS = { spike: "Spike", periodic: "Recurring", none: "No event" };
const tagName = (tag) => h("bdi", `#${tag.spelling ?? tag.hashtag}`);
const dateName = (iso) => (iso ? dayName(parseDay(iso)) : "");
const tagBadge = (tag) => badge(tag.kind, TAG_KINDS[tag.kind]);

function histogramOf(tag, days) {
  const posts = Array(days).fill(0);
  tag.bins?.forEach((bin, at) => (posts[bin] = tag.counts[at]));
  return posts;
}

function timingOf(tag) {
  if (tag.kind === "spike") return `Peaked on ${dateName(tag.peak)}`;
  if (tag.kind === "periodic")
    return capitalised(tag.period ?? "recurring") + (tag.weekday ? `, on ${capitalised(tag.weekday)}s` : "");
  return `Last seen on ${dateName(tag.last_seen)}`;
}

async function hashtagsView() {
  const { route } = page;
  const found = await source.hashtags(route.q);
  if (!found.tags.length)
    return nothing(
      "No hashtags here",
      route.q ? "None matches the search." : "No hashtag has more than five posts.",
    );
  const ofKind = (kind) => found.tags.filter((tag) => !kind || tag.kind === kind);
  const row = (tag) => [
    h("a.item", { href: link({ tag: tag.hashtag }), id: `tag-${tag.hashtag}` }, tagName(tag)),
    tagBadge(tag),
    figure(tag.posts),
    timingOf(tag),
    dateName(tag.next_expected),
    bars(histogramOf(tag, found.days ?? 0), 48),
  ];
  const shortfall = found.tags[0].probability == null && found.tags[0].note;
  return [
    h(
      "header.heading",
      h("h1", "Hashtags"),
      h(
        "p",
        `${count(found.events, "event")} among ${count(found.total, "tag")} with more than five posts, as of ${dateName(found.as_of)}. Days are counted in ${found.zone}.`,
      ),
    ),
    shortfall
      ? h("p.card", `Spikes and recurring events cannot be told apart yet: ${shortfall}.`)
      : calendar(found),
    h(
      ".list-title",
      kindChoice(TAG_KINDS, (kind) => ofKind(kind).length),
    ),
    paged(ofKind(route.kind), (shown) =>
      h(
        ".card.tags",
        table(["Hashtag", "Kind", "Posts", "When", "Next expected", "Over the run"], shown.map(row)),
      ),
    ),
    found.listed < found.total &&
      note(
        `The ${figure(found.listed)} biggest are listed, events first. `,
        source.isServed ? "Search to find the rest." : [h("code", "groundswell serve"), " finds the rest."],
      ),
  ];
}

async function tagView() {
  const name = page.route.tag;
  const found = await source.hashtags(name);
  const tag = found.tags.find(({ hashtag }) => hashtag === name);
  const back = h("a.back", { href: link({ tag: null }) }, "‹ Hashtags");
  if (!tag) return [back, nothing("That hashtag is not here", "It may have been left out of this report.")];
  return [
    back,
    h("header.heading", facts(tagBadge(tag), timingOf(tag), tag.note), h("h1", tagName(tag))),
    tiles([
      ["Posts", figure(tag.posts)],
      tag.probability != null && ["Looks like an event", percent(tag.probability)],
      tag.start && ["Ran", `${dateName(tag.start)} to ${dateName(tag.end)}`],
      ["Last seen", dateName(tag.last_seen)],
      ["Next expected", dateName(tag.next_expected) || "Not expected"],
    ]),
    tag.bins && h(".stack", histogramCard(tag, found), tag.spectrum && spectrumCard(tag, found)),
    h(
      "a.button.more",
      { href: viewLink("events", { q: tag.hashtag, ...during(null) }) },
      "Events that mention it",
    ),
  ];
}

function histogramCard(tag, { first_day, days, zone }) {
  const next = parseDay(tag.next_expected);
  const bins = {
    unit: "day",
    length: DAY,
    walls: sequence(first_day, first_day + days).map((day) => day * DAY),
  };
  const layout = next
    ? {
        x: { ...binAxis(bins), range: [first_day, next + 1 + days / 50].map((day) => onAxis(day * DAY)) },
        shapes: [rule(onAxis(next * DAY), "warm")],
      }
    : { x: binAxis(bins) };
  return card(
    "Daily histogram",
    chart("Its posts by the day", [columns(bins, histogramOf(tag, days), "accent", "posts")], layout),
    legend(
      ["accent", `Posts by the day, in ${zone}`],
      ...(next ? [["warm", "Next expected", "dashes"]] : []),
    ),
  );
}

function spectrumCard(tag, { days }) {
  const frequencies = tag.spectrum.map((_, at) => at / (7 * Math.ceil(days / 7)));
  const trace = {
    x: frequencies.slice(1),
    y: tag.spectrum.slice(1).map((value) => value / 100),
    customdata: frequencies.slice(1).map((frequency) => 1 / frequency),
    mode: "lines",
    fill: "tozeroy",
    fillcolor: colour("wash"),
    line: { color: colour("accent"), width: 1.5 },
    hovertemplate: "%{y:.2f} at a period of %{customdata:.1f} days<extra></extra>",
  };
  const x = {
    type: "linear",
    range: [0, 0.5],
    showgrid: true,
    tickvals: [1 / 30.44, 1 / 7, 2 / 7, 3 / 7],
    ticktext: ["month", "week", "week ÷ 2", "week ÷ 3"],
  };
  return card(
    "Spectrum",
    chart("The histogram's Fourier magnitudes", [trace], {
      x,
      y: { range: [0, 1.05] },
      hovermode: "closest",
    }),
    note(
      "A weekly tag peaks at a week and its fractions. A single spike is high over a broad band. A steady tag is low everywhere.",
    ),
  );
}
