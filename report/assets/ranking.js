// How stories stand in a period.

const TREND_HOURS = 3;

// Each story once, the biggest first. A story counts by its busiest 24 hours, so that a trickle over months
// does not outrank a day's news. Events count their scores; what was held back counts its posts.
function ranked(stories, { start, stop }, events) {
  const entries = [];
  for (const story of stories) {
    if (story.is_event !== events) continue;
    const places = sequence(0, story.hours.length).filter(
      (at) => story.hours[at] >= start && story.hours[at] < stop,
    );
    const weights = events
      ? story.scores
      : story.posts.map((posts, at) => (story.scores[at] == null ? 0 : posts));
    let [weight, window, oldest, peak] = [0, 0, 0, places[0]];
    for (const at of places) {
      window += weights[at];
      while (story.hours[places[oldest]] <= story.hours[at] - 24) window -= weights[places[oldest++]];
      weight = Math.max(weight, window);
      if (weights[at] > weights[peak]) peak = at;
    }
    if (weight)
      entries.push({
        story,
        weight,
        peak: story.hours[peak],
        posts: sum(places.map((at) => story.posts[at])),
      });
  }
  // The server searches every hour of a story. Those that show the words come before those that once had them.
  const shows = mentions(page.route.q);
  return entries.sort(
    (one, other) =>
      shows(other.story) - shows(one.story) ||
      other.weight - one.weight ||
      (one.story.id < other.story.id ? -1 : 1),
  );
}

const seriesOf = (story) =>
  (story.series ??= new Map(story.hours.map((hour, at) => [hour, story.posts[at]])));

// As of the period's end. Shares of the stream are compared, so neither night nor an unfinished hour is a fade.
function trendOf(story, period) {
  const stop = Math.min(period.stop, page.overview.extent.stop);
  const length = period.span === "hour" ? 1 : TREND_HOURS;
  if (story.first_seen / 3600 >= stop - length) return "new";
  if (story.hours.at(-1) < stop - 24) return "over";
  const share = (end) => {
    const window = { start: end - length, stop: end };
    return sum(hourly(seriesOf(story), window)) / (sum(hourly(page.volume, window)) || 1);
  };
  const [now, before] = [share(stop), share(stop - length)];
  return now > 1.1 * before ? "rising" : now > 0.9 * before ? "steady" : "fading";
}

const KINDS = { meme: "Meme", spam: "Spam or bots", chatter: "Chatter" };

// The classifier tells chatter from what the platform itself breeds. Of that, a meme is many people's play on one tag.
function kindOf({ looks_like, top_hashtag_share, top_author_share, top_wording_share }) {
  if (looks_like !== "platform") return "chatter";
  return top_hashtag_share >= 0.3 && top_author_share < 0.6 && top_wording_share < 0.6 ? "meme" : "spam";
}

function reasonsOf(story) {
  return story.why
    .split("; ")
    .map((reason) => ({ isFor: reason.startsWith("for"), text: reason.replace(/^\w+: /, "") }));
}
