// The masthead, the toolbar and the keyboard.

const TYPING_PAUSE = 200;

function showControls() {
  const { route, period, clock, overview } = page;
  const tab = ([view, name]) =>
    h(
      "a",
      { href: viewLink(view), id: `tab-${view}`, "aria-current": view === route.view ? "page" : null },
      name,
    );
  fill(byId("tabs"), Object.entries(VIEWS).map(tab));
  fill(byId("name"), overview.name, overview.redacted && badge("held", "Redacted"));
  byId("home").href = "#" + new URLSearchParams(route.tz ? { tz: route.tz } : {});

  const search = byId("search");
  if (document.activeElement !== search) search.value = route.q ?? "";
  search.placeholder = route.view === "hashtags" ? "Search hashtags" : "Search headlines and terms";
  search.hidden = route.view === "quality";
  byId("zone").hidden = route.view === "hashtags";
  byId("period").hidden = !["events", "held"].includes(route.view);
  for (const button of byId("spans").children)
    button.setAttribute("aria-pressed", button.dataset.span === period.span);
  byId("earlier").disabled = period.start <= overview.extent.start;
  byId("later").disabled = period.stop >= overview.extent.stop;
  const dayOf = (hour) => isoDay(clock.dayOf(hour));
  const date = byId("date");
  Object.assign(date, { min: dayOf(overview.extent.start), max: dayOf(overview.extent.stop - 1) });
  if (document.activeElement !== date) date.value = period.span === "all" ? "" : dayOf(period.start);

  const languages = Object.keys(overview.volumes).sort(
    (one, other) => sum(overview.volumes[other].posts) - sum(overview.volumes[one].posts),
  );
  offer(
    byId("language"),
    [["", "All languages"], ...languages.map((code) => [code, languageName(code)])],
    route.lang ?? "",
  );
  const zones = new Set(["UTC", HOME_ZONE, ...Intl.supportedValuesOf("timeZone"), clock.zone]);
  offer(
    byId("zone"),
    [...zones].map((zone) => [zone, zone.replaceAll("_", " ")]),
    clock.zone,
  );
  showAge();
}

function offer(select, options, chosen) {
  if (select.length !== options.length)
    fill(
      select,
      options.map(([value, name]) => h("option", { value }, name)),
    );
  select.value = chosen;
}

const choosePeriod = (period) => go({ ...TO_LIST, ...during(period) });

// A day or an hour at the end of what is shown, which for the whole run is the latest.
function chooseSpan(span) {
  const { period, clock, volume } = page;
  const hour =
    largest([...volume.keys()].filter((hour) => hour >= period.start && hour < period.stop)) || period.start;
  choosePeriod({ hour: { start: hour, stop: hour + 1 }, day: clock.hoursOf(clock.dayOf(hour)) }[span]);
}

function step(direction) {
  const { span, start, stop } = page.period;
  const shift = direction * (stop - start);
  choosePeriod(
    span === "day"
      ? page.clock.hoursOf(page.clock.dayOf(start) + direction)
      : { start: start + shift, stop: stop + shift },
  );
}

function chooseZone(zone) {
  const isDay = page.period.span === "day";
  go({ ...(isDay && during(new Clock(zone).hoursOf(page.clock.dayOf(page.period.start)))), tz: zone });
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
}

// Storage is refused in some previews and private windows. The choice then lasts for this visit.
function stored(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

function moveFocus(direction) {
  const items = [...document.querySelectorAll(".item")];
  items[Math.max(items.indexOf(document.activeElement) + direction, 0)]?.focus();
}

const press = (id) => byId(id)?.checkVisibility() && (byId(id).click(), true);
const KEYS = {
  "/": () => byId("search").focus(),
  "?": () => byId("keys").showModal(),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  "[": () => press("earlier") || press("last-month"),
  "]": () => press("later") || press("next-month"),
  h: () => chooseSpan("hour"),
  d: () => chooseSpan("day"),
  a: () => chooseSpan("all"),
  Escape: () => document.querySelector(".back")?.click(),
  ...Object.fromEntries(Object.keys(VIEWS).map((view, at) => [at + 1, () => press(`tab-${view}`)])),
};

function onKey(event) {
  const isShortcut = event.metaKey || (event.ctrlKey !== event.altKey && !"[]".includes(event.key));
  if (isShortcut || byId("keys").open) return;
  if (event.target.matches("input, select")) {
    if (event.target.id === "search" && ["Enter", "ArrowDown"].includes(event.key)) moveFocus(1);
    else if (event.key === "Escape") event.target.blur();
    else return;
  } else if (Object.hasOwn(KEYS, event.key)) KEYS[event.key]();
  else return;
  event.preventDefault();
}

function wireControls(redraw) {
  let typing;
  byId("search").addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(
      () => location[page.route.q ? "replace" : "assign"](link({ ...TO_LIST, q: target.value.trim() })),
      TYPING_PAUSE,
    );
  });
  for (const button of byId("spans").children) button.onclick = () => chooseSpan(button.dataset.span);
  byId("earlier").onclick = () => step(-1);
  byId("later").onclick = () => step(1);
  byId("date").onchange = ({ target }) =>
    target.validity.valid && choosePeriod(target.value && page.clock.hoursOf(parseDay(target.value)));
  byId("language").onchange = ({ target }) => go({ ...TO_LIST, lang: target.value });
  byId("zone").onchange = ({ target }) => chooseZone(target.value);
  byId("skip").onclick = () => byId("view").focus();
  byId("help").onclick = KEYS["?"];
  byId("close-keys").onclick = () => byId("keys").close();
  addEventListener("keydown", onKey);

  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const applyTheme = () =>
    setTheme(stored((storage) => storage.groundswellTheme) ?? (prefersDark.matches ? "dark" : "light"));
  applyTheme();
  prefersDark.onchange = () => (applyTheme(), redraw());
  byId("theme").onclick = () => {
    const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    stored((storage) => (storage.groundswellTheme = theme));
    setTheme(theme);
    redraw();
  };
}
