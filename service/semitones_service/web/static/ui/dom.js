// Building elements. A string always becomes a text node, never markup.

import { keepingFocus } from "./focus.js";

/** `el("p.hint", {title: "..."}, "text", child)`. Properties are optional; empty children drop. */
export function el(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (rest[0]?.constructor === Object) {
    const { style, dataset, ...properties } = rest.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
    Object.assign(element.dataset, dataset);
  }
  element.append(...present(rest));
  return element;
}

export function fill(element, ...children) {
  keepingFocus(element, () => element.replaceChildren(...present(children)));
  return element;
}

const present = (children) => children.flat(Infinity).filter(Boolean);

export const button = (text, onclick, look = "", properties = {}) =>
  el(`button${look}`, { type: "button", onclick, ...properties }, text);

export const closer = (onclick, ariaLabel = "Close") => button("×", onclick, ".close", { ariaLabel });

/** One of a row of buttons, of which one is on. */
export const tab = (text, isOn, onclick) => button(text, onclick, "", { ariaPressed: isOn });

export const dot = (background) => el("i.dot", { style: { background } });
