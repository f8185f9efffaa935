// A month of hashtag spikes and recurring events, under a strip of all months.

const TAGS_IN_A_DAY = 3;
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const monthOf = (day) => isoDay(day).slice(0, 7);

function monthAfter(month, steps) {
  const date = new Date(month);
  return new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + steps)).toISOString().slice(0, 7);
}

// A spike stands on its peak. A recurring tag stands on the days that beat their neighbours, and where it is next due.
function occasions({ tags, first_day, days }) {
  return tags.flatMap((tag) => {
    const posts = tag.kind === "none" ? [] : histogramOf(tag, days ?? 0);
    if (tag.kind === "spike")
      return [{ tag, day: parseDay(tag.peak), posts: posts[parseDay(tag.peak) - first_day] ?? 0 }];
    if (tag.kind !== "periodic") return [];
    const [reach, loud] = tag.period === "weekly" ? [3, 0] : [14, 0.1 * largest(posts)];
    const isPeak = (bin) =>
      posts[bin] > Math.max(loud, largest(posts.slice(Math.max(bin - reach, 0), bin))) &&
      posts[bin] >= largest(posts.slice(bin, bin + reach + 1));
    const isUsualDay = (bin) =>
      !tag.weekday || longDayName(first_day + bin).startsWith(capitalised(tag.weekday));
    const past = (tag.bins ?? [])
      .filter(isPeak)
      .filter(isUsualDay)
      .map((bin) => ({ tag, day: first_day + bin, posts: posts[bin] }));
    return tag.next_expected
      ? [...past, { tag, day: parseDay(tag.next_expected), posts: 0, isExpected: true }]
      : past;
  });
}

function calendar(found) {
  const all = occasions(found).sort((one, other) => other.posts - one.posts);
  const byDay = Map.groupBy(all, ({ day }) => day);
  const byMonth = Map.groupBy(all, ({ day }) => monthOf(day));
  const latest = all.filter(({ isExpected }) => !isExpected).map(({ day }) => day);
  const asked = /^\d{4}-\d\d$/.test(page.route.month) && parseDay(page.route.month);
  const month = monthOf(asked || largest(latest) || parseDay(found.as_of));
  const [first, next] = [month, monthAfter(month, 1)].map(parseDay);
  const step = (steps, id, name, sign) =>
    h("a.button", { href: link({ month: monthAfter(month, steps) }), id, "aria-label": name }, sign);
  return h(
    "section.card.calendar",
    h(
      ".list-title",
      h(
        ".stepper",
        step(-1, "last-month", "Earlier month", "‹"),
        step(1, "next-month", "Later month", "›"),
        h("h2", monthName(first)),
      ),
      monthStrip(byMonth, month, monthAfter(found.as_of, 12)),
    ),
    h(
      ".days",
      WEEKDAYS.map((name) => h(".weekday", name)),
      sequence(0, (first + 3) % 7).map(() => h(".day.blank")),
      sequence(first, next).map((day) => dayCell(day, byDay.get(day) ?? [])),
      sequence(0, (7 - ((next + 3) % 7)) % 7).map(() => h(".day.blank")),
    ),
    legend(["warm", "Spike"], ["accent", "Recurring"], ["accent", "Expected", "dashes"]),
  );
}

function monthStrip(byMonth, shown, horizon) {
  const known = [...byMonth.keys(), shown].filter((month) => month <= horizon || month === shown).sort();
  const months = [known[0]];
  while (months.at(-1) < known.at(-1) && months.length < 120) months.push(monthAfter(months.at(-1), 1));
  const most = largest([...byMonth.values()].map(({ length }) => length)) || 1;
  const bar = (month) => {
    const amount = byMonth.get(month)?.length ?? 0;
    const title = `${monthName(parseDay(month))}: ${figure(amount)}`;
    return h(
      "a",
      { href: link({ month }), title, tabindex: -1, "aria-current": month === shown },
      h("i", { style: `height: ${(100 * amount) / most}%` }),
    );
  };
  return h(
    ".months",
    h("small", months[0].slice(0, 4)),
    months.map(bar),
    h("small", months.at(-1).slice(0, 4)),
  );
}

function dayCell(day, entries) {
  const chips = entries.map(({ tag, posts, isExpected }) =>
    h(
      `a.occasion.${isExpected ? "expected" : tag.kind}`,
      {
        href: link({ tag: tag.hashtag }),
        title: `#${tag.hashtag}: ${isExpected ? "expected" : count(posts, "post")}`,
      },
      tagName(tag),
    ),
  );
  const rest = chips.splice(TAGS_IN_A_DAY);
  return h(
    entries.length ? ".day" : ".day.quiet",
    h(
      "time",
      { datetime: isoDay(day) },
      h("span", `${WEEKDAYS[(day + 3) % 7]} `),
      `${+isoDay(day).slice(8)}`,
    ),
    chips,
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), rest),
  );
}
