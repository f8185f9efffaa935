// The lists of events and of what was held back.

const PAGE_LENGTH = 25;
const FLAGGED = 10;

// A post as a title: without its links, or the names of those it reposts or answers.
function titleOf(story) {
  const text = story.is_sensitive
    ? ""
    : (story.headline ?? "")
        .replace(/^\[deleted\]$|^(?:RT @\S+\s+)?(?:\.?@\w+\s+)*|https?:\/\/\S+/g, "")
        .trim();
  return text || story.terms.slice(0, 6).join(", ") || "Untitled";
}

const termChips = (terms) =>
  h(
    ".terms",
    terms.map((term) => h("a", { href: link({ ...TO_LIST, q: term }), dir: "auto", tabindex: -1 }, term)),
  );
const badge = (kind, text = capitalised(kind)) => h(`span.badge.${kind}`, text);
const facts = (...items) =>
  h(
    ".facts",
    items.filter(Boolean).map((item) => h("span", item)),
  );
const scoreOf = (story) =>
  h(
    "span.score",
    { title: "How much this looks like an event" },
    meter(story.probability),
    percent(story.probability),
  );

function storyRow({ story, posts }, at) {
  const { period, clock, overview } = page;
  const life = { start: story.hours[0], stop: story.hours.at(-1) + 1 };
  const against = reasonsOf(story).filter(({ isFor }) => !isFor);
  return h(
    "li.row",
    h("span.rank", `${at + 1}`),
    h(
      ".body",
      h(
        "a.item.headline",
        { href: link({ story: story.id }), dir: "auto", id: `story-${story.id}` },
        titleOf(story),
      ),
      facts(
        story.is_event ? badge(trendOf(story, period)) : badge("held", KINDS[kindOf(story)]),
        story.is_sensitive && badge("sensitive"),
        [
          h("b", count(story.size, "post")),
          posts < story.size &&
            `, ${figure(posts)} ${{ hour: "in this hour", day: "on this day" }[period.span] ?? "in this period"}`,
        ],
        story.authors > 0 && count(story.authors, "author"),
        `first seen ${clock.moment(1000 * story.first_seen)}`,
        sum(overview.volumes[story.language].posts) < 0.95 * overview.quality.outcomes.accepted &&
          languageName(story.language),
      ),
      story.is_event
        ? termChips(story.terms.slice(0, 7))
        : h(
            ".why",
            against.length
              ? capitalised(against.map(({ text }) => text).join("; "))
              : "Too little speaks for an event",
          ),
    ),
    h(
      ".side",
      bars(hourly(seriesOf(story), { start: life.start, stop: Math.max(life.stop, life.start + 16) })),
      scoreOf(story),
    ),
  );
}

// The first rows of a long list, and a link to more.
function paged(items, draw) {
  const shown = Math.max(+page.route.more || 0, PAGE_LENGTH);
  const more =
    items.length > shown &&
    h(
      "a.button.more",
      { href: link({ more: shown + 2 * PAGE_LENGTH }), id: "more" },
      `Show more (${figure(items.length - shown)} left)`,
    );
  return [draw(items.slice(0, shown)), more];
}

function leftOut({ listed, total }, noun) {
  if (listed === total) return null;
  return source.isServed
    ? note(
        `These are the ${figure(listed)} most notable of ${count(total, noun)}. Choose a shorter period or search to see the rest.`,
      )
    : note(
        `This file holds the ${figure(listed)} most notable of the run's ${count(total, noun)}. `,
        h("code", "groundswell serve"),
        " shows them all.",
      );
}

function listHeading(title, shown, { listed, total }, noun) {
  const { route, period, volume } = page;
  const posts = sum(
    [...volume].filter(([hour]) => hour >= period.start && hour < period.stop).map(([, posts]) => posts),
  );
  const isCounted = source.isServed || (period.span === "all" && !route.q && !route.lang);
  const amount =
    listed === total ? count(shown, noun) : isCounted ? count(total, noun) : `At least ${count(shown, noun)}`;
  const language = route.lang ? ` in ${languageName(route.lang)}` : "";
  return h(
    "header.heading",
    h("h1", title),
    h(
      "p",
      amount,
      route.q && [" matching “", h("bdi", route.q), "”"],
      ` among ${count(posts, "post")}${language}`,
    ),
  );
}

function noStories(title) {
  const { route, period } = page;
  const isFiltered = route.q || route.lang || route.kind || period.span !== "all";
  if (isFiltered)
    return nothing(
      title,
      h(
        "a",
        { href: viewLink(route.view, { q: null, lang: null, ...during(null) }) },
        "Clear the search and filters",
      ),
    );
  if (latestStatus.watch?.state === "running" && !page.volume.size)
    return nothing(title, "Events are listed when the first hour has closed.");
  return route.view === "held"
    ? nothing(title, "Every cluster that was large enough to be scored passed as an event.")
    : nothing(
        title,
        "Too few posts were alike, or those that were alike looked like memes, spam or chatter. ",
        h("a", { href: viewLink("held") }, "See what was held back"),
        ".",
      );
}

const storyList = (entries) => paged(entries, (shown) => h("ol.card.rows", shown.map(storyRow)));

async function eventsView() {
  const { route, period } = page;
  const listing = await source.listing(route, period);
  const entries = ranked(listing.stories, period, true);
  return [
    listHeading(periodName(period), entries.length, listing.events, "event"),
    h("", { id: "running" }, runningHour()),
    timeline(entries, entries.slice(0, FLAGGED), "accent", "in listed events"),
    entries.length
      ? [
          h(
            ".list-title",
            h("h2", "Top events"),
            h("span", "A score means “looks like an event”, not “is true”."),
          ),
          storyList(entries),
        ]
      : noStories("No events here"),
    leftOut(listing.events, "event"),
  ];
}

async function heldView() {
  const { route, period } = page;
  const listing = await source.listing(route, period);
  const all = ranked(listing.stories, period, false);
  const ofKind = (kind) => all.filter(({ story }) => !kind || kindOf(story) === kind);
  const entries = ofKind(route.kind);
  return [
    listHeading(`Held back: ${periodName(period)}`, all.length, listing.held, "cluster"),
    timeline(entries, entries.slice(0, FLAGGED), "warm", "held back"),
    all.length > 0 &&
      h(
        ".list-title",
        kindChoice(KINDS, (kind) => ofKind(kind).length),
        h("span", "These scored too low to pass. The reasons are the classifier's own."),
      ),
    entries.length ? storyList(entries) : noStories("Nothing was held back here"),
    leftOut(listing.held, "held-back cluster"),
  ];
}

function kindChoice(names, amountOf) {
  const option = ([kind, name]) =>
    h(
      "a",
      {
        href: link({ kind, more: null }),
        id: `kind-${kind}`,
        "aria-current": kind === (page.route.kind ?? ""),
      },
      name,
      h("small", figure(amountOf(kind))),
    );
  return h("nav.segments", { "aria-label": "Kind" }, Object.entries({ "": "All", ...names }).map(option));
}
