// A story's posts: a few that speak for the rest, and an export.

const SHOWN_POSTS = 8;
const MAX_POSTS = 60;
const NEAR_DUPLICATE = 0.7;

// Words, or single characters in scripts that write no spaces.
function wordingOf(text) {
  const bare = plain(text).replace(/https?:\/\/\S+|^rt\b|@\S+/g, " ");
  return new Set(bare.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\p{N}]+/gu));
}

// The share of the shorter post's words that the other has too. A few words cannot copy a long post.
function overlap(one, other) {
  const shared = [...one].filter((word) => other.has(word)).length;
  return shared / Math.max(Math.min(one.size, other.size), Math.max(one.size, other.size) / 2, 1);
}

// Posts grouped by wording. The most typical comes first, then those that add most to what is above them.
function representatives(posts, terms) {
  const topical = wordingOf(terms.join(" "));
  const entries = posts.map((post) => ({ post, wording: wordingOf(post.text), novelty: 1 }));
  const uses = new Map();
  for (const { wording } of entries) for (const word of wording) uses.set(word, (uses.get(word) ?? 0) + 1);
  for (const entry of entries)
    entry.typical =
      sum([...entry.wording].map((word) => (topical.has(word) ? 1 : 0.1) * Math.log1p(uses.get(word)))) /
      Math.sqrt(entry.wording.size + 10);

  const chosen = [];
  for (let rest = entries; rest.length && chosen.length < MAX_POSTS;) {
    const best = rest.reduce((one, other) =>
      other.typical * other.novelty > one.typical * one.novelty ? other : one,
    );
    const others = rest.filter((entry) => entry !== best && entry.post.text !== best.post.text);
    for (const entry of others)
      entry.novelty = Math.min(entry.novelty, 1 - overlap(best.wording, entry.wording));
    const distinct = others.filter(({ novelty }) => novelty > 1 - NEAR_DUPLICATE);
    chosen.push({ post: best.post, copies: rest.length - distinct.length - 1 });
    rest = distinct;
  }
  return chosen;
}

function webAddress(text) {
  const url = URL.canParse(text) && new URL(text);
  return url && ["http:", "https:"].includes(url.protocol) ? url : null;
}

const folded = (post, content) =>
  post.sensitive ? h("details.sensitive", h("summary", "Marked as sensitive"), content) : content;

function postItem({ post, copies }) {
  const url = webAddress(post.url);
  return h(
    "li.post",
    facts(
      post.author && h("b", h("bdi", post.author)),
      page.clock.moment(1000 * post.time),
      copies > 0 && `${figure(copies)} more like it`,
      url && h("a", { href: url.href, target: "_blank", rel: "noopener noreferrer" }, `${url.hostname} ↗`),
    ),
    folded(post, h("p", { dir: "auto" }, post.text)),
  );
}

function postsCard(story) {
  if (page.overview.redacted)
    return card("Posts", note("This report is redacted: it holds no posts and no authors."));
  const posts = story.sample ?? [];
  const items = representatives(
    posts.filter(({ text }) => text),
    story.terms,
  ).map(postItem);
  const pictured = [
    ...new Map(posts.filter(({ picture }) => picture).map((post) => [post.picture, post])).values(),
  ];
  const scope =
    posts.length < story.size
      ? `a sample of ${figure(posts.length)} of its ${count(story.size, "post")}`
      : `all ${count(posts.length, "post")}`;
  return h(
    "section.card",
    h(".list-title", h("h2", "Representative posts"), exportButton(story, posts)),
    pictured.length > 0 &&
      h(
        ".gallery",
        pictured.map((post) =>
          folded(post, h("img", { src: post.picture, alt: post.text || "A posted image" })),
        ),
      ),
    h("ul.posts", items.slice(0, SHOWN_POSTS)),
    items.length > SHOWN_POSTS &&
      h(
        "details.rest",
        h("summary", `${items.length - SHOWN_POSTS} more`),
        h("ul.posts", items.slice(SHOWN_POSTS)),
      ),
    note(
      posts.length
        ? `Chosen from ${scope}, with near-duplicates folded together.`
        : "None of its posts are here.",
    ),
    !source.isServed &&
      posts.length < story.size &&
      note(h("code", "groundswell serve"), " exports them all."),
  );
}

function exportButton(story, posts) {
  const download = `${story.id}.csv`;
  if (source.isServed)
    return h("a.button", { href: `api/posts.csv?id=${story.id}`, download }, "Export all posts");
  const onclick = () => {
    const href = URL.createObjectURL(new Blob([csvOf(posts)], { type: "text/csv" }));
    h("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return (
    posts.length > 0 &&
    h(
      "button",
      { onclick },
      posts.length < story.size ? `Export these ${figure(posts.length)}` : "Export all posts",
    )
  );
}

// As `groundswell export` writes it, with an apostrophe before what a spreadsheet would run.
function csvOf(posts) {
  const cell = (text) =>
    `"${(text ?? "").replace(/^(?='*(?:[\t\r]|\s*[=+\-@＝＋－＠]))/, "'").replaceAll('"', '""')}"`;
  const rows = posts.map(({ id, time, author, text, url }) => [
    id,
    new Date(1000 * time).toISOString(),
    author,
    text,
    url,
  ]);
  return (
    "\ufeff" +
    [["id", "created_at", "author", "text", "url"], ...rows]
      .map((row) => row.map(cell).join(",") + "\n")
      .join("")
  );
}
