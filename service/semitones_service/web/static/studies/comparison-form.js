// Starting a comparison of conditions.

import { choiceField, numberField, plannedForm } from "../settings/planned-form.js";
import { groupColumns, valuesOf } from "../settings/subset.js";
import { dialog, reporting } from "../ui/dialogs.js";
import { el, fill } from "../ui/dom.js";
import { checkbox, field, options, select } from "../ui/forms.js";
import { LABELS } from "../ui/labels.js";

export function askToCompare({ dataset, job }) {
  const title = "Compare conditions";
  const columns = groupColumns(dataset).filter(({ n_levels }) => n_levels !== 1);
  const names = columns.map(({ name }) => name);
  if (!names.length) {
    return dialog(
      title,
      el(
        "p",
        "The dataset has no column that could be the condition. Add a sample sheet on the dataset's screen.",
      ),
    );
  }
  const condition = Object.assign(select("condition", [["", "Choose a column…"], ...names]), {
    required: true,
  });
  const baseline = choiceField("baseline", [], "By itself, the one named like a control");
  condition.onchange = reporting(async () => {
    fill(baseline.control, options([["", "Automatic"]]));
    const levels = condition.value ? await valuesOf(dataset, condition.value) : [];
    baseline.control.append(...options(levels.map(([text]) => text)));
  });
  const terms = names.map((name) => checkbox(name, { value: name }));
  const extend = (request) => ({
    ...request,
    adjust_for: terms.filter(({ control }) => control.checked).map(({ control }) => control.value),
  });
  dialog(
    title,
    plannedForm(
      { kind: "comparison", from: job.id },
      { extend, origin: "auto" },
      el(
        "p.hint",
        "In each population: what changes, and whether it grows or shrinks. Samples are the replicates, never cells.",
      ),
      el(
        "div.fields",
        field(LABELS.condition, condition),
        baseline,
        choiceField("sample", names),
        numberField("min_sample_cells", { min: 1 }),
      ),
      el(
        "fieldset.checks",
        el("legend", `${LABELS.adjust_for} (such as the donor, if each gave both conditions)`),
        terms,
      ),
      el("button.primary", "Compare"),
    ),
  );
}
