// Links and form fields.

const itemLink = (item) => itemName(item, (name) => el("a", { href: address("item", { id: item.item_id }) }, name));
const field = (text, control) => el("label", el("span.note", text), control);

/** `options` are pairs of a value and its text. */
function choice(options, value, choose) {
  const onChange = (event) => choose(event.target.value);
  return el(
    "select",
    { value, onChange },
    options.map(([value, text]) => el("option", { key: value, value }, text)),
  );
}

function textInput(value, type, properties) {
  return el("input", { value, onInput: (event) => type(event.target.value), maxLength: 256, ...properties });
}

/** `submit` is given the form's fields. */
function form(name, submit, ...children) {
  const onSubmit = (event) => {
    event.preventDefault();
    submit?.(event.target.elements);
  };
  return el(name, { onSubmit }, ...children);
}

function pageCard(title, note, ...children) {
  return el("section.card", el("h1", title), note && el("p.note", note), ...children);
}

const offsetIn = (text = "") => (/^\d{1,9}$/.test(text) ? Number(text) : 0);

/** Moves the address's `from`. It stays while a page loads and its `total` is unknown, and so does the focus. */
function Pager({ offset, size, total: latest, change }) {
  const known = useRef(0);
  const total = (known.current = latest ?? known.current);
  const last = Math.max(0, Math.ceil(total / size) - 1) * size;
  const button = (text, possible, from) => {
    const onClick = () => possible && change({ from: from ? `${from}` : "" });
    return el("button.plain", { onClick, "aria-disabled": !possible }, text);
  };
  const shown = offset < total ? `${whole(offset + 1)} to ${whole(Math.min(offset + size, total))}` : "Past the last";
  return (
    (total > size || offset > 0) &&
    el(
      "div.controls",
      button("Previous", offset > 0, Math.min(Math.max(0, offset - size), last)),
      button("Next", offset + size < total, offset + size),
      el("span.note", { role: "status" }, `${shown} of ${whole(total)}`),
    )
  );
}
