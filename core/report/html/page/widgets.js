// What every view is made of. Strings from the data only ever become text nodes.
"use strict";

const SAME = [255, 246, 190];
const GROWN = [139, 0, 0];
const SHRUNK = [21, 90, 200];
const UNKNOWN = [215, 219, 224];
const MIDWAY = [240, 130, 60];
const TABLE_PAGE = 200;
const LONG_CELL = 28; // characters; shorter text is never broken

// make("p.faint", "text", child): a tag with classes, and its children.
function make(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter((child) => child !== null));
  return element;
}

const count = (n) => n.toLocaleString("en-US");
const signed = (n) => (n < 0 ? "" : "+") + count(n);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const css = (color) => `rgb(${color})`;
const mix = (from, to, t) => from.map((channel, i) => Math.round(channel + (to[i] - channel) * t));

function percent(part, whole) {
  const share = (100 * part) / whole;
  if (share > 0 && share < 0.1) return "<0.1%";
  return share > 99.9 && share < 100 ? ">99.9%" : `${count(+share.toFixed(1))}%`;
}

// From -1 to 1. The smallest change is already a clear step away from none.
function shade(amount) {
  if (!amount) return SAME;
  const t = 0.15 + 0.85 * Math.sqrt(Math.min(1, Math.abs(amount)));
  if (amount < 0) return mix([235, 245, 255], SHRUNK, t);
  return t < 0.5 ? mix(SAME, MIDWAY, t * 2) : mix(MIDWAY, GROWN, t * 2 - 1);
}

function key(color, text) {
  const swatch = make("span.swatch");
  swatch.style.background = css(color);
  return make("span.key", swatch, text);
}

// A strip of shade() from `from` to `to`, neither of them 0.
function ramp(from, to, left, right) {
  const strip = make("span.swatch.ramp");
  const stops = [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1].map(
    (t) => `${css(shade(from + (to - from) * t))} ${t * 100}%`);
  strip.style.background = `linear-gradient(to right, ${stops})`;
  return make("span.key", left, strip, right);
}

function choice(label, options, onChange) {
  const select = make("select", ...options.map((option) => make("option", option)));
  select.onchange = () => onChange(select.value);
  return make("label", `${label} `, select);
}

const tip = make("div.tip");
tip.hidden = true;

// `describe` takes the mouse event and returns lines of text, or null.
function explainOnHover(element, describe) {
  element.addEventListener("mouseleave", () => (tip.hidden = true));
  element.addEventListener("mousemove", (event) => {
    const lines = describe(event);
    tip.hidden = !lines;
    if (!lines) return;
    tip.textContent = lines.filter(Boolean).join("\n");
    tip.style.left = "0";
    const fitsBelow = event.clientY + 18 + tip.offsetHeight < innerHeight;
    tip.style.top = `${event.clientY + (fitsBelow ? 18 : -8 - tip.offsetHeight)}px`;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  });
}

// One box searches the whole page.
const search = {
  box: Object.assign(make("input"), { type: "search", placeholder: "Search names" }),
  isActive: () => search.box.value !== "",
  finds: (text) => text.toLowerCase().includes(search.box.value.toLowerCase()),
  // Draws now, and again whenever the search changes.
  drive(draw) {
    search.box.addEventListener("input", () => draw());
    draw();
  },
};

function growthCell(value, old) {
  const trend = value > old ? ".grew" : value < old ? ".shrank" : ".faint";
  return make("span", count(value), make(`span${trend}`, ` (${signed(value - old)})`));
}

// A column is {title, value(row)}, and may have {show(row), isFigure}. A heading sorts by it.
function table(columns, rows, { footer, onClick } = {}) {
  const cell = (tag, column, content) =>
    make(tag + (column.isFigure ? ".figure" : content.length > LONG_CELL ? ".long" : ""), content);
  const plain = (column, row) => (column.isFigure ? count(column.value(row)) : column.value(row) ?? "");
  const line = (row) => make("tr", ...columns.map((column) =>
    cell("td", column, column.show ? column.show(row) : plain(column, row))));
  const isFound = (row) => columns.some((c) => !c.isFigure && search.finds(c.value(row) ?? ""));
  const body = make("tbody");
  const more = make("button");
  const ordered = [...rows];
  let shown = TABLE_PAGE;
  let sortedBy = null;

  function draw() {
    const found = ordered.filter(isFound);
    body.replaceChildren(...found.slice(0, shown).map((row) =>
      Object.assign(line(row), { onclick: onClick && (() => onClick(row)) })));
    more.hidden = found.length <= shown;
    more.textContent = `Show more of the ${count(found.length)} rows`;
  }

  function sortBy(column) {
    const order = (a, b) => (column.isFigure ? b - a : (a ?? "").localeCompare(b ?? "", "en", { numeric: true }));
    if (sortedBy === column) ordered.reverse();
    else ordered.sort((a, b) => order(column.value(a), column.value(b)));
    sortedBy = column;
    draw();
  }

  more.onclick = () => {
    shown *= 5;
    draw();
  };
  const headings = columns.map((column) =>
    Object.assign(cell("th", column, column.title), { onclick: () => sortBy(column) }));
  search.drive(draw);
  return make("div", make("table", make("thead", make("tr", ...headings)), body,
    footer ? make("tfoot", line(footer)) : null), make("p", more));
}
