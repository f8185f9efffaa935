// The whole view lives in the address, so that a link keeps it and Back restores it.

const VIEWS = { events: "Events", hashtags: "Hashtags", held: "Held back", quality: "Data quality" };
const page = { route: {}, clock: new Clock("UTC"), period: null, overview: null, volume: null };

function readRoute() {
  const route = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  page.route = { ...route, view: Object.hasOwn(VIEWS, route.view) ? route.view : "events" };
  const zone = route.tz ?? HOME_ZONE;
  try {
    if (zone !== page.clock.zone) page.clock = new Clock(zone);
  } catch {
    page.clock = new Clock("UTC");
  }
  page.volume = volumeOf(route.lang);
  page.period = periodOf(route);
}

function periodOf({ from, to }) {
  const [start, stop] = [from, to].map((text) => Math.floor(Date.parse(text) / HOUR));
  if (!(start >= 0 && start < stop && stop <= 2_000_000)) return { span: "all", ...page.overview.extent };
  const day = page.clock.hoursOf(page.clock.dayOf(start));
  const span = stop - start === 1 ? "hour" : day.start === start && day.stop === stop ? "day" : "range";
  return { span, start, stop };
}

function periodName({ span, start, stop }) {
  const { clock } = page;
  const [first, last] = [clock.dayOf(start), clock.dayOf(stop - 1)];
  if (span === "day") return longDayName(first);
  if (first === last)
    return `${longDayName(first)}, ${clock.time(start * HOUR)} to ${clock.time(stop * HOUR)}`;
  if (span === "range" && stop - start < 72)
    return `${clock.moment(start * HOUR)} to ${clock.moment(stop * HOUR)}`;
  return `${dayName(first)} to ${dayName(last)}`;
}

// The changes that select a period, or the whole run. A day means the same to others only with its zone.
function during(period) {
  const spelled = (hour) => new Date(hour * HOUR).toISOString().slice(0, 16) + "Z";
  return period
    ? { from: spelled(period.start), to: spelled(period.stop), tz: page.clock.zone }
    : { from: null, to: null };
}

function link(changes) {
  const entries = Object.entries({ ...page.route, ...changes }).filter(([, value]) => value);
  return "#" + new URLSearchParams(entries).toString().replaceAll("%3A", ":").replaceAll("%2F", "/");
}

const TO_LIST = { story: null, tag: null, more: null };
const viewLink = (view, changes) => link({ ...TO_LIST, view, kind: null, ...changes });

function go(changes) {
  location.hash = link(changes);
}

// Posts by the hour, in one language or in all.
function volumeOf(language) {
  const volume = new Map();
  for (const [name, { hours, posts }] of Object.entries(page.overview.volumes)) {
    if (!language || name === language)
      hours.forEach((hour, at) => volume.set(hour, (volume.get(hour) ?? 0) + posts[at]));
  }
  return volume;
}

const hourly = (volume, { start, stop }) => sequence(start, stop).map((hour) => volume.get(hour) ?? 0);
