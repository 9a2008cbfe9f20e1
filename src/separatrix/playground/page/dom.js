// Small helpers for elements. Text goes in only as text, so a column called <script> is just a name.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves equal text alone, which spares the browser a layout and a screen reader a repeat. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function setParagraphs(target, sentences) {
  if (target.textContent === sentences.join("")) return;
  target.replaceChildren(...sentences.map((sentence) => element("p", {}, sentence)));
}

export function setOptions(select, values, chosen, label = String) {
  select.replaceChildren(...values.map((value) => new Option(label(value), value, false, value === chosen)));
}
