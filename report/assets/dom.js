// Builds elements. Strings only ever become text nodes or attribute values, never markup.

function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const byId = (id) => document.getElementById(id);
const figure = new Intl.NumberFormat("en").format;
const count = (amount, noun) => `${figure(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const sequence = (start, stop) => Array.from({ length: Math.max(stop - start, 0) }, (_, at) => start + at);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

const note = (...text) => h("p.note", text);
const nothing = (title, ...text) => h(".empty", h("h2", title), h("p", text));
const card = (title, ...body) => h("section.card", title && h("h2", title), body);
const pairs = (rows) =>
  h(
    "dl.pairs",
    rows.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
const tiles = (rows) =>
  h(
    "dl.tiles",
    rows.filter(Boolean).map(([name, value]) => h("", h("dt", name), h("dd", value))),
  );
const meter = (share) =>
  h("span.meter", { "aria-hidden": true }, h("i", { style: `width: ${100 * share}%` }));

function table(names, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      names.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  return h(
    ".scrolls",
    h(
      "table",
      head,
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            row.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );
}

function bars(values, slots = 32) {
  const width = Math.ceil(values.length / slots);
  const heights = sequence(0, Math.ceil(values.length / width)).map((at) =>
    sum(values.slice(at * width, (at + 1) * width)),
  );
  const top = largest(heights) || 1;
  const bar = (height) =>
    h("i", { class: height ? null : "zero", style: `height: ${(100 * height) / top}%` });
  return h("span.bars", { "aria-hidden": true }, heights.map(bar));
}

function languageName(code) {
  try {
    return code === "und" ? "Unknown language" : new Intl.DisplayNames("en", { type: "language" }).of(code);
  } catch {
    return code;
  }
}
