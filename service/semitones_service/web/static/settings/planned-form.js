// A form that starts a job. A control is named after its place in the request, and an empty one
// shows what the service will use, which is asked of it after every change.

import * as address from "../address.js";
import * as api from "../api.js";
import { el, fill } from "../ui/dom.js";
import { field, form, select } from "../ui/forms.js";
import { CHOICES, LABELS } from "../ui/labels.js";
import { problem } from "../ui/messages.js";

/** The value of a choice that turns a setting off. An h5ad's names hold no slash. */
export const NONE = "/none";

export const numberField = (name, limits, hint) =>
  field(LABELS[name], el("input", { name, type: "number", ...limits }), hint);

export const choiceField = (name, choices = [], hint) =>
  field(
    LABELS[name],
    select(name, [["", "Automatic"], ...Object.entries(CHOICES[name] ?? {}), ...choices]),
    hint,
  );

export const valueAt = (settings, name) => name.split(".").reduce((section, key) => section?.[key], settings);

/** A setting's value as the page says it. */
export function worded(name, value) {
  if (value == null || value.length === 0) return "None";
  if (value === "auto") return "Automatic";
  return CHOICES[name]?.[value] ?? [value].flat().join(", ");
}

/** `extend` may add to the request, `onPlan` is told what would run, and `origin` is where defaults come from. */
export function plannedForm(
  base,
  { extend = (request) => request, onPlan = () => {}, origin = base.from ? "as before" : "auto" },
  ...children
) {
  const element = form(() => start(request()).then(() => element.closest("dialog")?.close()), children);
  const named = () => [...element.elements].filter(({ name }) => name in LABELS);
  const request = () => extend(requestOf(base, named()));
  let turn = 0;

  async function plan() {
    const own = ++turn;
    if (!element.checkValidity()) return;
    const planned = await api.ask("jobs/plan", request()).catch((error) => error);
    if (own !== turn) return;
    fill(element.fault, planned instanceof Error && problem(planned.message));
    if (planned instanceof Error) return;
    for (const control of named()) showDefault(control, valueAt(planned, control.name), origin);
    onPlan(planned);
  }
  element.addEventListener("change", plan);
  queueMicrotask(plan);
  return element;
}

export async function start(request) {
  const job = await api.startJob(request);
  address.go({ dataset: job.dataset, job: job.id });
}

function showDefault(control, value, origin) {
  // While a control has a value, the plan only repeats it.
  const isKnown = !control.value && value !== undefined && value !== "auto";
  const text = isKnown ? worded(control.name, value) : "Automatic";
  const full = isKnown && control.name !== "preset" ? `${text} (${origin})` : text;
  if (!control.options) control.placeholder = full;
  else if (control.options[0].value === "")
    control.options[0].text = control.name === "preset" && !isKnown ? "None" : full;
}

function requestOf(base, controls) {
  const request = { ...base };
  for (const { name, type, value: text, dataset } of controls.filter(({ value }) => value)) {
    const [section, option] = name.split(".");
    let value = type === "number" ? Number(text) : text === NONE ? null : text;
    if (dataset.list) value = value == null ? [] : [value];
    request[section] = option ? { ...request[section], [option]: value } : value;
  }
  return request;
}
