// Where the data comes from: blocks inside this file, or the server. Both answer the same questions.

function unpack(name) {
  const text = byId(`block-${name}`).textContent;
  const bytes =
    Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

// As the server folds them: no case, and no accents on Latin letters.
const plain = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .normalize("NFD")
    .replace(/([a-z])\p{Mn}+/gu, "$1")
    .normalize();
const wordsOf = (query = "") => plain(query).split(/\s+/).filter(Boolean);

function mentions(query) {
  const patterns = wordsOf(query).map(
    (word) => new RegExp((/^[a-z0-9]/.test(word) ? "\\b" : "") + word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")),
  );
  return (story) =>
    patterns.every((pattern) =>
      pattern.test((story.words ??= plain([story.headline, ...story.terms].join(" ")))),
    );
}

class FileSource {
  isServed = false;
  blocks = {};

  block(name) {
    return (this.blocks[name] ??= unpack(name).json());
  }

  overview() {
    return this.block("overview");
  }

  async listing({ q, lang }) {
    const listing = await this.block("listing");
    return {
      ...listing,
      stories: listing.stories.filter((story) => !lang || story.language === lang).filter(mentions(q)),
    };
  }

  async story(id) {
    const [{ stories }, details] = await Promise.all([this.block("listing"), this.block("details")]);
    const story = stories.find((story) => story.id === id);
    return story && { ...story, ...details[id] };
  }

  async hashtags(q = "") {
    const all = await this.block("hashtags");
    const words = wordsOf(q.replaceAll("#", " "));
    return {
      ...all,
      listed: all.tags.length,
      tags: all.tags.filter((tag) => words.every((word) => plain(tag.hashtag).includes(word))),
    };
  }
}

class ServerSource {
  isServed = true;

  async ask(path, parameters = {}, options = {}) {
    const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
    const response = await fetch(`api/${path}?${query}`, options);
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer;
  }

  bounds({ span, start, stop }) {
    return span === "all" ? {} : { start, stop };
  }

  overview() {
    return this.ask("overview");
  }

  listing({ q, lang }, period) {
    return this.ask("listing", { q, language: lang, ...this.bounds(period) });
  }

  async story(id, period) {
    const found = await this.ask("story", { id, ...this.bounds(period) });
    return found && { ...found.stories[0], ...found.details[found.stories[0].id] };
  }

  async hashtags(q) {
    const found = await this.ask("hashtags", { q });
    return { ...found, listed: found.tags.length };
  }

  label({ hour, cluster_id_then }, label) {
    const body = JSON.stringify({ hour, cluster_id_then, label });
    return this.ask("labels", {}, { method: "POST", headers: { "Content-Type": "application/json" }, body });
  }
}

const source = byId("block-overview") ? new FileSource() : new ServerSource();
