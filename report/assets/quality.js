// What became of every record, and where the stream has holes.

const OUTCOMES = {
  accepted: "Posts that were used",
  duplicates: "The same post again",
  notices: "Deletions and other messages that are not posts",
  filtered: "Left out on purpose: off the topic, or not public",
  late: "Came after their hour had closed",
  rejected: "Could not be read",
};
const SHOWN_GAPS = 12;

// Runs of hours without a single post, the longest first.
function silences(volume) {
  const hours = [...volume.keys()].sort((a, b) => a - b);
  const gaps = hours
    .slice(1)
    .map((stop, at) => ({ start: hours[at] + 1, stop, length: stop - hours[at] - 1 }));
  return gaps.filter(({ length }) => length).sort((one, other) => other.length - one.length);
}

async function qualityView() {
  const { quality, volumes, extent } = page.overview;
  const gaps = silences(volumeOf());
  const share = (amount, whole) =>
    h("span.score", meter(amount / (whole || 1)), percent(amount / (whole || 1)));
  const languages = Object.entries(volumes)
    .map(([code, { posts }]) => [code, sum(posts)])
    .sort((one, other) => other[1] - one[1]);
  return [
    h("header.heading", h("h1", "Data quality"), h("p", "Every record that was read is counted once.")),
    tiles([
      ["Records read", figure(quality.read)],
      ["Accepted", figure(quality.outcomes.accepted)],
      ["Rejected", figure(quality.outcomes.rejected)],
      [
        "Hours without posts",
        `${figure(sum(gaps.map(({ length }) => length)))} of ${figure(extent.stop - extent.start)}`,
      ],
    ]),
    h(
      ".columns",
      h(
        ".stack",
        card(
          "Records",
          table(
            ["Outcome", "Records", "Share"],
            Object.entries(quality.outcomes).map(([name, amount]) => [
              [h("b", capitalised(name)), note(OUTCOMES[name])],
              figure(amount),
              share(amount, quality.read),
            ]),
          ),
        ),
        quality.reasons.length > 0 &&
          card(
            "Why records were not used",
            table(
              ["Outcome", "Records", "Reason"],
              quality.reasons.map(({ outcome, reason, count }) => [
                capitalised(outcome),
                figure(count),
                reason,
              ]),
            ),
          ),
        quality.rejected?.length > 0 &&
          card(
            "The first rejected records",
            table(
              ["File", "Position", "Reason"],
              quality.rejected.map(({ file, position, reason }) => [file, `${position ?? ""}`, reason]),
            ),
            note(h("code", "groundswell export DIR rejected"), " gives the records themselves."),
          ),
        gapsCard(gaps, quality.gaps),
      ),
      h(
        ".stack",
        quality.notes?.length > 0 &&
          card(
            "Notes",
            quality.notes.map((text) => h("p", text)),
          ),
        card(
          "Languages",
          pairs(
            languages
              .slice(0, 12)
              .map(([code, posts]) => [
                `${languageName(code)}, ${figure(posts)}`,
                share(posts, quality.outcomes.accepted),
              ]),
          ),
        ),
        quality.inputs?.length > 0 &&
          card(
            count(quality.files, "input"),
            pairs(
              quality.inputs.map(({ source, bytes }) => [
                source,
                bytes ? `${(bytes / 1e6).toFixed(1)} MB` : "",
              ]),
            ),
          ),
        card(
          "Settings",
          pairs([
            ["Groundswell", quality.version],
            ...Object.entries(quality.settings).map(([name, value]) => [
              h("code", `--${name.replace("_", "-")}`),
              `${value}`,
            ]),
          ]),
        ),
        !source.isServed && (await contentsCard()),
      ),
    ),
  ];
}

function gapsCard(gaps, recorded) {
  const { clock, overview } = page;
  const bins = binned(overview.extent);
  const shade = ({ start, stop }) => ({
    type: "rect",
    x0: hourOnAxis(start),
    x1: hourOnAxis(stop),
    yref: "paper",
    y0: 0,
    y1: 1,
    line: { width: 0 },
    fillcolor: colour("warm"),
    opacity: 0.3,
  });
  const row = (start, stop, cause) => [
    clock.moment(start),
    clock.moment(stop),
    duration(stop - start),
    cause,
  ];
  const longest = gaps.slice(0, SHOWN_GAPS);
  const rows = [
    ...recorded.map(({ start, end, reason }) => row(Date.parse(start), Date.parse(end), reason)),
    ...longest.map(({ start, stop }) => row(start * HOUR, stop * HOUR, "no posts")),
  ];
  return card(
    "Gaps in time",
    chart(
      `Posts by the ${bins.unit}, with the longest gaps`,
      [columns(bins, totals(bins, volumeOf()), "volume", "posts")],
      { x: binAxis(bins), shapes: longest.map(shade) },
    ),
    rows.length ? table(["From", "To", "Length", "Cause"], rows) : note("Every hour has posts."),
    gaps.length > SHOWN_GAPS &&
      note(
        `The ${SHOWN_GAPS} longest of ${count(gaps.length, "gap")}. In a thin stream, a short one may be no fault.`,
      ),
  );
}

async function contentsCard() {
  const [listing, details, hashtags] = await Promise.all(
    ["listing", "details", "hashtags"].map((name) => source.block(name)),
  );
  const part = (listed, total) => `${figure(listed)} of ${figure(total)}`;
  const stories = Object.values(details);
  return card(
    "What this file holds",
    pairs([
      ["Events", part(listing.events.listed, listing.events.total)],
      ["Held-back clusters", part(listing.held.listed, listing.held.total)],
      ["Term histories", part(stories.filter(({ trends }) => trends).length, stories.length)],
      [
        "Posts",
        part(sum(stories.map(({ sample }) => sample?.length ?? 0)), page.overview.quality.outcomes.accepted),
      ],
      ["Hashtags", part(hashtags.tags.length, hashtags.total)],
    ]),
    note(
      "The rest is left out to keep the file small. ",
      h("code", "groundswell serve"),
      " shows everything.",
    ),
  );
}
