// Describing elements to Preact. Strings become text nodes, so nothing that a user wrote is ever parsed as HTML.

const { h, render } = preact;
const { useEffect, useLayoutEffect, useRef, useState } = preactHooks;

/** `name` is a tag and its classes, as "p.note". Properties are optional, and empty children are left out. */
function el(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  return h(tag, { class: classes.join(" ") || null, ...properties }, ...rest.map((child) => child || null));
}

function card(title, note, ...children) {
  return el("section.card", el("h2", title), note && el("p.note", note), ...children);
}

function figure(title, note, chart) {
  return el("figure", el("figcaption", el("h3", title), note && el("p.note", note)), chart);
}

function tile(label, value, note) {
  return el("div.tile", el("span.note", label), el("strong", value), note && el("span.note", note));
}

function empty(...children) {
  return el("p.empty", ...children);
}

/** Pairs of a term and its meaning. */
function glossary(terms) {
  return el(
    "dl.note",
    terms.map(([term, meaning]) => el("div", el("dt", term), " ", el("dd", meaning))),
  );
}

/** Each column is a heading, a function from a row to its cell, and the class of both if any. `keyOf` names a row. */
function table(columns, rows, keyOf, { steady = true } = {}) {
  return h(Table, { columns: columns.filter(Boolean), rows, keyOf, steady });
}

/** While the focus is in a `steady` table, its rows stay in their places and only their figures change. */
function Table({ columns, rows, keyOf, steady }) {
  const [focused, setFocused] = useState(false);
  const shown = useRef(rows);
  const latest = new Map(rows.map((row) => [keyOf(row), row]));
  shown.current = steady && focused ? shown.current.map((row) => latest.get(keyOf(row)) ?? row) : rows;
  const cell = (row, [heading, content, kind]) => el("td", { class: kind, "data-heading": heading }, content(row));
  return el(
    "div.scroll",
    {
      onFocusIn: () => setFocused(true),
      onFocusOut: (event) => setFocused(event.currentTarget.contains(event.relatedTarget)),
    },
    el(
      "table",
      el(
        "thead",
        el(
          "tr",
          columns.map(([heading, , kind]) => el("th", { class: kind, scope: "col" }, heading)),
        ),
      ),
      el(
        "tbody",
        shown.current.map((row) =>
          el(
            "tr",
            { key: keyOf(row) },
            columns.map((each) => cell(row, each)),
          ),
        ),
      ),
    ),
  );
}
