// Forms and their controls.

import { el, fill } from "./dom.js";
import { problem } from "./messages.js";

/** `choices` are `[value, text]` pairs, or values that are their own text. */
export function options(choices) {
  return choices.filter(Boolean).map((choice) => {
    const [value, text] = Array.isArray(choice) ? choice : [choice, choice];
    return el("option", { value }, text);
  });
}

export const optionGroup = (label, choices) =>
  choices.length > 0 && el("optgroup", { label }, options(choices));

export const select = (name, choices) => el("select", { name }, options(choices));

export const field = (title, control, hint) =>
  el("label.field", el("span", title), control, hint && el("small", hint));

export const checkbox = (text, properties) =>
  el("label.check", el("input", { type: "checkbox", ...properties }), text);

/** A form that hands its values to `submit`, and shows what that throws in its `fault`. */
export function form(submit, ...children) {
  const fault = el("div");
  const element = Object.assign(el("form", children, fault), { fault, noValidate: true });
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = true;
    fill(fault);
    try {
      requireValid(element);
      await submit(Object.fromEntries(new FormData(element)));
    } catch (error) {
      fill(fault, problem(error.message));
    }
    element.ariaBusy = null;
  };
  return element;
}

/** The browser says nothing of a control that is folded away. */
function requireValid(element) {
  const control = element.querySelector(":is(input, select, textarea):invalid");
  if (!control) return;
  const folded = control.closest("details");
  if (folded) folded.open = true;
  control.focus();
  throw new Error(`${control.labels[0].firstChild.textContent}: ${control.validationMessage}`);
}
