// A dataset that could not be read.

import * as api from "../api.js";
import { el } from "../ui/dom.js";
import { field, form, select } from "../ui/forms.js";
import { CHOICES, LABELS } from "../ui/labels.js";
import { problem } from "../ui/messages.js";
import { datasetName } from "../ui/words.js";

export function failure({ dataset, reload }) {
  async function readAgain(values) {
    const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
    await api.post(`${api.datasetPath(dataset.id)}/read`, given);
    await reload();
  }
  const choice = (name) =>
    field(LABELS[name], select(name, [["", "Automatic"], ...Object.entries(CHOICES[name])]));
  const fields = el(
    "div.fields",
    field(LABELS.matrix, el("input", { name: "matrix" }), "Part of its file name"),
    field(LABELS.genome, el("input", { name: "genome" })),
    choice("orientation"),
    choice("values"),
  );
  return el(
    "div.card.failure",
    problem(dataset.error.detail, `${datasetName(dataset)} could not be read`),
    el(
      "details",
      { open: /`(matrix|genome|orientation|values)/.test(dataset.error.detail) },
      el("summary", "Read it again with a choice"),
      form(readAgain, fields, el("button.primary", "Read again")),
    ),
    el("a", { href: "#" }, "Upload another file"),
  );
}
