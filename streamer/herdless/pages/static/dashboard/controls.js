// Links and form fields.

const itemLink = (item) => itemName(item, (name) => el("a", { href: address("item", { id: item.item_id }) }, name));
const field = (text, control) => el("label", el("span.note", text), control);

/** `options` are pairs of a value and its text. */
function choice(options, value, choose) {
  const onChange = (event) => choose(event.target.value);
  return el("select", { value, onChange }, options.map(([value, text]) => el("option", { key: value, value }, text)));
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
