// Builds elements. A string only ever becomes a text node or an attribute's value, never markup.

const nodes = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** Attributes that are null or false are left out, and functions are listeners: `onclick`. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces the element's children. Arrays are flattened; null and false are skipped. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of nodes(children)) element.append(child);
  return element;
}

/** Through the CSSOM, because the Content-Security-Policy forbids `style` attributes. */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

let lastId = 0;
export const newId = () => `id-${++lastId}`;
