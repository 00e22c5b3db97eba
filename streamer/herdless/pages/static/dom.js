// Building elements. Strings become text nodes, so nothing that a user wrote is ever parsed as HTML.

/** `name` is a tag and its classes, as "p.note". Properties are optional, and empty children are left out. */
function el(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (rest[0]?.constructor === Object) Object.assign(element, rest.shift());
  fill(element, ...rest);
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

function card(title, note, ...children) {
  return el("section.card", el("h2", title), note && el("p.note", note), children);
}

function figure(title, note, chart) {
  return el("figure", el("figcaption", el("h3", title), note && el("p.note", note)), chart);
}

function tile(label, value, note) {
  return el("div.tile", el("span.note", label), el("strong", value), note && el("span.note", note));
}

function empty(text) {
  return el("p.empty", text);
}

/** Each column is a heading, a function from a row to its cell, and the class of both if any. */
function table(columns, rows) {
  const cells = (tag, content) => columns.map((column) => el(tag, { className: column[2] ?? "" }, content(column)));
  const body = rows.map((row) => el("tr", cells("td", ([, cell]) => cell(row))));
  return el("div.scroll", el("table", el("thead", el("tr", cells("th", ([heading]) => heading))), el("tbody", body)));
}
