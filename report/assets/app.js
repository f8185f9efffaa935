// Draws the view that the address names, whenever that or the data changes.

let drawings = 0;
let shownPlace;
const scrolls = new Map();

async function loadOverview() {
  const overview = await source.overview();
  const languages = Object.values(overview.volumes);
  const stop = largest(languages.map(({ hours }) => hours.at(-1) + 1)) || Math.ceil(Date.now() / HOUR);
  page.overview = {
    ...overview,
    extent: { start: Math.min(stop - 1, ...languages.map(({ hours }) => hours[0])), stop },
  };
}

function viewOf({ view, story, tag }) {
  if (view === "hashtags") return tag ? tagView() : hashtagsView();
  if (view === "quality") return qualityView();
  return story ? storyView() : view === "held" ? heldView() : eventsView();
}

const failure = (error) => nothing("This view could not be shown", error.message);

async function draw() {
  const [view, drawing, focused, left] = [byId("view"), ++drawings, document.activeElement.id, page.route];
  view.setAttribute("aria-busy", true);
  readRoute();
  showControls();
  const content = await viewOf(page.route).catch(failure);
  if (drawing !== drawings) return;

  const place = [page.route.view, page.route.story, page.route.tag].join();
  scrolls.set(shownPlace, scrollY);
  for (const old of view.querySelectorAll(".js-plotly-plot")) Plotly.purge(old);
  fill(view, content);
  view.setAttribute("aria-busy", false);
  document.title = [view.querySelector("h1")?.textContent.slice(0, 80), page.overview.name, "Groundswell"]
    .filter(Boolean)
    .join(" · ");

  // Whoever comes back from an item finds the list where they left it, with that item in focus.
  const item = place !== shownPlace && (byId(`story-${left.story}`) ?? byId(`tag-${left.tag}`));
  if (place !== shownPlace) scrollTo(0, item ? (scrolls.get(place) ?? 0) : 0);
  if (shownPlace && [document.body, view].includes(document.activeElement))
    (item || byId(focused) || view).focus({ preventScroll: true });
  shownPlace = place;

  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  for (const element of view.querySelectorAll(".chart")) if (drawing === drawings) await element.draw();
}

// New data must not close what the reader has opened, so a story's page waits for the next visit.
async function refresh() {
  await loadOverview();
  if (!page.route.story && !page.route.tag) await draw();
}

async function start() {
  wireControls(draw);
  if (source.isServed) await follow(refresh);
  let [width, resizing] = [innerWidth];
  addEventListener("resize", () => {
    clearTimeout(resizing);
    if (width !== innerWidth) resizing = setTimeout(() => ((width = innerWidth), draw()), 150);
  });
  addEventListener("hashchange", draw);
  await loadOverview();
  await draw();
}

start().catch((error) => fill(byId("view"), failure(error)));
