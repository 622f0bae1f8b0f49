// Builds elements. A string is always added as text, so markup in anyone's words stays words.

const SPRITE = new URL("../vendor/lucide/icons.svg", import.meta.url);

export const $ = (id) => document.getElementById(id);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** `element("p.hint", "Some text")`. Children that are false, null or empty are left out. */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

export function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

export function drawing(tag, attributes) {
  return withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

export function icon(name) {
  const picture = drawing("svg", { class: "icon", "aria-hidden": true });
  picture.append(drawing("use", { href: `${SPRITE}#${name}` }));
  return picture;
}

export function tool(symbol, label) {
  return withAttributes(element("button.tool", icon(symbol)), { type: "button", "aria-label": label, title: label });
}

/** Makes these the children, and moves as few as it can: a moved element loses its focus and its scroll position. */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, place) => {
    if (parent.children[place + 1] === child) parent.children[place].remove(); // it belongs further down
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place]);
  });
}

/** Reads a text to a screen reader. */
export function announce(text) {
  const line = $("announcer").appendChild(element("p", text));
  setTimeout(() => line.remove(), 20_000);
}
