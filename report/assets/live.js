// Under `serve`: follows a result that is still being written, and says how old its data is.

const POLL_MILLISECONDS = 3000;
const RUNNING_EVENTS = 5;
let latestStatus = {};

async function follow(onChange) {
  const before = latestStatus;
  try {
    latestStatus = await source.ask("status");
    if (before.version && latestStatus.version !== before.version) await onChange();
  } catch {
    latestStatus = { ...before, isLost: true };
  }
  setTimeout(follow, POLL_MILLISECONDS, onChange);
  if (!page.overview) return;
  showAge();
  const running = byId("running");
  if (running && latestStatus.provisional?.as_of !== before.provisional?.as_of) fill(running, runningHour());
}

function showAge() {
  const { watch, now, isLost } = latestStatus;
  const newest = Math.max(Date.parse(watch?.newest_post) || 0, page.overview.newest_post * 1000);
  const isWatching = watch?.state === "running" && !watch.is_silent && !isLost;
  const problems = isWatching ? watch.problems.map(({ message }) => message) : [];
  if (isLost) problems.push("The server does not answer, so this page is no longer updated.");
  else if (watch?.is_silent)
    problems.push(
      `The watcher has not reported for ${duration(Date.parse(now) - Date.parse(watch.updated_at))}. It may have died.`,
    );

  const age = source.isServed
    ? `newest post ${duration(Date.parse(now) - newest)} ago`
    : `posts up to ${page.clock.moment(newest)}`;
  const state = isWatching ? "Live" : watch && "Stopped";
  fill(
    byId("age"),
    isWatching && h(problems.length ? "i.pulse.troubled" : "i.pulse"),
    capitalised([state, newest ? age : "no posts yet"].filter(Boolean).join(" · ")),
  );
  if (byId("problems").textContent !== problems.join(""))
    fill(
      byId("problems"),
      problems.map((problem) => h("p.problem", problem)),
    );
}

// The provisional ranking of the hour that is still open, where the period reaches the present.
function runningHour() {
  const { route, period, overview, clock } = page;
  const { as_of, sample_share, events = [] } = latestStatus.provisional ?? {};
  const shown = events
    .filter(({ language }) => !route.lang || language === route.lang)
    .filter(mentions(route.q));
  if (!shown.length || period.stop < overview.extent.stop) return null;
  const row = (event) =>
    h(
      "li.row",
      h(
        ".body",
        h("span.headline", { dir: "auto" }, titleOf(event)),
        facts(
          event.age_hours === 0 && badge("new"),
          event.is_sensitive && badge("sensitive"),
          h("b", `${count(event.growth, "post")} this hour`),
          event.authors > 0 && count(event.authors, "author"),
        ),
      ),
      h(".side", scoreOf(event)),
    );
  const basis = sample_share < 1 ? `, from ${percent(sample_share)} of the posts` : "";
  return [
    h(
      ".list-title",
      h("h2", "This hour so far"),
      h("span", `Provisional, as of ${clock.time(Date.parse(as_of))}${basis}`),
    ),
    h("ol.card.rows", shown.slice(0, RUNNING_EVENTS).map(row)),
  ];
}
