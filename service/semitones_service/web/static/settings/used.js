// The settings that a result used, and running again from them.

import { dialog } from "../ui/dialogs.js";
import { el } from "../ui/dom.js";
import { LABELS } from "../ui/labels.js";
import { notes } from "../ui/messages.js";
import { analysisForm } from "./analysis-form.js";
import { valueAt, worded } from "./planned-form.js";

export function showSettings({ dataset, job }) {
  const { resolved, versions, warnings } = job;
  const terms = Object.entries(LABELS).flatMap(([name, label]) => {
    const value = valueAt(resolved, name);
    const text =
      name === "subset.where" ? subsetWorded(value) : value?.constructor !== Object && worded(name, value);
    return value !== undefined && text && [el("dt", label), el("dd", text)];
  });
  dialog(
    "Settings of this analysis",
    el("dl.used", terms),
    notes(warnings),
    el(
      "details",
      el("summary", "In full, as the API has them"),
      el("pre", JSON.stringify({ resolved, versions }, null, 2)),
    ),
    el("details", el("summary", "Run again with changes"), analysisForm(dataset, job)),
  );
}

const subsetWorded = (where) =>
  Object.entries(where)
    .map(([name, values]) => `${name}: ${values.join(", ")}`)
    .join("; ") || "All";
