// Small helpers. Text reaches the page only as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} [properties] @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function create(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Sets only the properties that differ, so that drawing the same state again costs no layout and keeps a selection.
 * @template {object} T @param {T} target @param {Partial<T>} properties
 */
export function show(target, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (Reflect.get(target, name) !== value) Reflect.set(target, name, value);
  }
}

/** @type {WeakMap<Element, unknown>} */
const sources = new WeakMap();

/** Builds an element's children again when the object that they come from is another. @param {Element} parent @param {unknown} source @param {() => Node[]} build */
export function fill(parent, source, build) {
  if (sources.has(parent) && sources.get(parent) === source) return;
  sources.set(parent, source);
  parent.replaceChildren(...build());
}
