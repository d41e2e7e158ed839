// Questions and answers in front of the screen.

import { button, closer, el } from "./dom.js";
import { refocus } from "./focus.js";
import { field, form } from "./forms.js";
import { problem } from "./messages.js";

export function dialog(title, ...children) {
  const opener = document.activeElement;
  const box = el(
    "dialog",
    { ariaLabel: title },
    el("h2", title),
    children,
    closer(() => box.close()),
  );
  box.addEventListener("close", () => {
    box.remove();
    const outer = [...document.querySelectorAll("dialog")].at(-1);
    if (document.activeElement === document.body) refocus(opener, outer ?? document.querySelector("main"));
  });
  document.body.append(box);
  box.showModal();
  return box;
}

/** A dialog around a form. It closes once `submit` has gone well. */
export function formDialog(title, submit, ...children) {
  const submitAndClose = async (values) => {
    await submit(values);
    box.close();
  };
  const box = dialog(title, form(submitAndClose, children));
  return box;
}

export function confirmRemoval(verb, name, consequence, remove) {
  const answers = el(
    "div.row",
    button("Keep it", () => box.close()),
    el("button.danger", verb),
  );
  const box = formDialog(`${verb} ${name}?`, remove, el("p", consequence), answers);
}

export function askForName(title, name, rename, hint) {
  const input = el("input", { name: "name", value: name ?? "", maxLength: 200, required: !hint });
  formDialog(
    title,
    ({ name }) => rename(name.trim()),
    field("Name", input, hint),
    el("button.primary", "Save"),
  );
  input.select();
}

export function showError(error) {
  if (error.name !== "AbortError") dialog("That did not work", problem(error.message));
}

/** For a handler: what it throws is shown. */
export const reporting =
  (act) =>
  (...given) =>
    act(...given).catch(showError);
