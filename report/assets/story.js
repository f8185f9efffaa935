// One story's page.

const TREND_BEFORE = 48;
const TREND_AFTER = 12;
const FACTS = {
  repost_share: "Reposts",
  reply_share: "Replies",
  link_share: "With a link",
  top_author_share: "By its busiest author",
  top_wording_share: "Copies of one text",
  top_hashtag_share: "With its main hashtag",
};
const LABELS = { event: "An event", platform: "A meme or spam", other: "Chatter", ambiguous: "Unclear" };

async function storyView() {
  const { route, period, clock } = page;
  const [story, labels] = await Promise.all([
    source.story(route.story, period),
    source.isServed && source.ask("labels"),
  ]);
  const back = h("a.back", { href: link({ story: null }) }, `‹ ${VIEWS[route.view]}`);
  if (!story)
    return [
      back,
      nothing(
        "That event is not here",
        "It may have been left out of this report, or belong to another result.",
      ),
    ];
  const busiest = story.posts.indexOf(largest(story.posts));
  return [
    back,
    h(
      "header.heading",
      facts(
        story.is_event
          ? badge(trendOf(story, period))
          : badge("held", `Held back: ${KINDS[kindOf(story)].toLowerCase()}`),
        languageName(story.language),
        h("code", story.id),
      ),
      h("h1.headline", { dir: "auto" }, titleOf(story)),
      story.is_sensitive && folded({ sensitive: true }, h("p", { dir: "auto" }, story.headline)),
      termChips(story.terms),
    ),
    tiles([
      ["Posts", figure(story.size)],
      story.authors > 0 && ["Authors", figure(story.authors)],
      ["First seen", clock.moment(1000 * story.first_seen)],
      ["Busiest hour", clock.moment(story.hours[busiest] * HOUR)],
      ["Lasted", duration((story.hours.at(-1) + 1 - story.hours[0]) * HOUR)],
    ]),
    h(
      ".columns",
      h(".stack", growthCard(story), postsCard(story)),
      h(".stack", whyCard(story), labels && labelCard(story, labels), trendsCard(story)),
    ),
  ];
}

function growthCard(story) {
  const bins = binned({
    start: story.hours[0] - 2,
    stop: Math.max(story.hours.at(-1) + 3, story.hours[0] + 10),
  });
  const passed = new Map([...seriesOf(story)].filter((_, at) => story.scores[at] > 0));
  const traces = [
    columns(bins, totals(bins, seriesOf(story)), "volume", "posts"),
    columns(bins, totals(bins, passed), "accent", "while it was listed"),
  ];
  return card(
    "Growth",
    chart(`Its posts by the ${bins.unit}`, traces, { x: binAxis(bins) }),
    legend(["accent", "Posts while it was listed as an event"], ["volume", "Other posts"]),
  );
}

function whyCard(story) {
  const reason = ({ isFor, text }) =>
    h(isFor ? "li.for" : "li.against", h("b", isFor ? "For" : "Against"), capitalised(text));
  const shares = Object.entries(FACTS).filter(([name]) => story.authors || name !== "top_author_share");
  return card(
    story.is_event ? "Why it scored as it did" : "Why it was held back",
    h("p.verdict", h("b", percent(story.probability)), "looks like an event"),
    note(
      `As of its strongest hour, from ${page.clock.moment(story.hour * HOUR)}. The score does not say that it is true.`,
    ),
    h("ul.reasons", reasonsOf(story).map(reason)),
    pairs(shares.map(([name, text]) => [text, h("span.score", meter(story[name]), percent(story[name]))])),
  );
}

function labelCard(story, labels) {
  const outcome = h("p.note", { role: "status" });
  let given;
  const show = (all) => {
    given = all.find(
      ({ hour, cluster_id_then }) => hour === story.hour && cluster_id_then === story.cluster_id_then,
    )?.label;
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === given);
    fill(
      outcome,
      given
        ? ["Saved for ", h("code", "groundswell train"), ". Press again to take it back."]
        : "Your answer becomes a label for training.",
    );
  };
  const onclick = ({ currentTarget: { value } }) => {
    fill(outcome, "Saving…");
    source
      .label(story, value === given ? null : value)
      .then(show, (error) => fill(outcome, `Not saved: ${error.message}`));
  };
  const buttons = Object.entries(LABELS).map(([value, text]) => {
    const verdict =
      value === "ambiguous" ? null : (value === "event") === story.is_event ? "Right: " : "Wrong: ";
    return h(
      "button",
      { value, onclick, id: `label-${value}` },
      verdict ? verdict + text.toLowerCase() : text,
    );
  });
  show(labels);
  return card("Is this verdict right?", h(".choices", buttons), outcome);
}

function trendsCard(story) {
  const title = "Top terms against their expected volume";
  if (!story.trends)
    return card(
      title,
      note(
        "This file has term histories for its most notable stories only. ",
        h("code", "groundswell serve"),
        " has them all.",
      ),
    );
  return card(
    title,
    legend(
      ["accent", "Share of the hour's posts"],
      ["muted", "Expected", "dashes"],
      ["warm", "Exponential fit", "stroke"],
    ),
    story.trends.map((trend) => termTrend(story, trend)),
    note(
      "Expected is the term's share of the week before. σ counts standard deviations above that; R² says how well a rising exponential fits.",
    ),
  );
}

function termTrend(story, { term, start, counts, expected, deviation, fit, rate, height }) {
  const volume = page.overview.volumes[story.language];
  const points = counts
    .map((posts, at) => ({ posts, hour: volume.hours[start + at], total: volume.posts[start + at] }))
    .filter(({ hour }) => hour > story.hour - TREND_BEFORE && hour <= story.hour + TREND_AFTER);
  const curve = (shown, shareAt, line, name) => ({
    x: shown.map(({ hour }) => hourOnAxis(hour)),
    y: shown.map(({ hour }) => shareAt(hour)),
    mode: "lines",
    line: { width: 1.5, ...line },
    hovertemplate: `%{y:.1%} ${name}<extra></extra>`,
  });
  const bins = { unit: "hour", length: HOUR, walls: points.map(({ hour }) => page.clock.wall(hour * HOUR)) };
  const traces = [
    {
      ...columns(
        bins,
        points.map(({ posts, total }) => posts / total),
        "accent",
        "posts",
      ),
      offset: -0.44 * HOUR,
      customdata: points.map(({ posts }) => posts),
      hovertemplate: "%{y:.1%}, %{customdata:,} posts<extra></extra>",
    },
    expected != null && curve(points, () => expected, { color: colour("muted"), dash: "dot" }, "expected"),
    fit > 0 &&
      curve(
        points.filter(({ hour }) => hour <= story.hour),
        (hour) => height * Math.exp(-rate * (story.hour - hour)),
        { color: colour("warm") },
        "fitted",
      ),
  ];
  const measures =
    expected == null
      ? "no history yet"
      : `${deviation > 0 ? "+" : ""}${deviation.toFixed(1)} σ · ${fit ? `R² ${fit.toFixed(2)}` : "no rising fit"}`;
  const layout = {
    x: {
      hoverformat: binAxis(bins).hoverformat,
      tickformat: points.length > 24 ? "%-d %b" : "%H:%M",
      nticks: points.length > 24 ? 3 : 5,
    },
    y: { nticks: 3, tickformat: "~%" },
    margin: { ...MARGIN, l: 44, b: 22 },
    shapes: [rule(hourOnAxis(story.hour))],
  };
  return h(
    ".trend",
    h(".list-title", h("h3", h("bdi", term)), h("span", measures)),
    chart("The term's share of each hour's posts", traces.filter(Boolean), layout),
  );
}
