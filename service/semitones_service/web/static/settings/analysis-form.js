// Starting an analysis, anew or from the settings of another.

import { el, fill } from "../ui/dom.js";
import { counted } from "../ui/words.js";
import { NONE, choiceField, numberField, plannedForm } from "./planned-form.js";
import { SubsetChooser } from "./subset.js";

export function analysisForm(dataset, earlier) {
  const subset = new SubsetChooser(dataset);
  const samples = el("p.samples", { hidden: true });
  const extend = (request) =>
    subset.isChanged ? { ...request, subset: { ...request.subset, where: subset.where } } : request;
  function onPlan(planned) {
    subset.startFrom(planned.subset.where);
    const sentence = aboutSamples(dataset, planned.embedding);
    fill(samples, sentence).hidden = !sentence;
  }
  return plannedForm(
    earlier ? { kind: earlier.kind, from: earlier.id } : { kind: "testing", dataset: dataset.id },
    { extend, onPlan },
    !earlier && el("p.hint", "The defaults suit RNA, ATAC and spatial data, and need no tuning."),
    el(
      "details",
      { open: Boolean(earlier) },
      el("summary", "Options"),
      el("div.fields", fields(dataset)),
      subset.element,
    ),
    el("button.primary", earlier ? "Run again" : "Find markers"),
    samples, // last, or its arrival would move the button from under the pointer
  );
}

/** Which column is taken for the sample, if any. */
export function aboutSamples(dataset, { batch, source }) {
  const column = dataset.cell_columns.find(({ name }) => name === batch);
  const isTissue = dataset.embeddings.some(({ name, spatial }) => name === source && spatial);
  const noun = isTissue ? "slide" : "sample";
  return (
    column && [
      "The column ",
      el("b", batch),
      ` is taken for the ${noun}`,
      column.n_levels ? `: ${counted(column.n_levels, noun)}.` : ".",
    ]
  );
}

function fields(dataset) {
  const names = (items) => items.map((item) => item.name);
  const types = Object.keys(dataset.feature_types);
  const columns = [[NONE, "None"], ...names(dataset.cell_columns)];
  const covariates = choiceField("testing.covariates", columns, "Such as sex or the day of the run");
  covariates.control.dataset.list = true;
  return [
    numberField("selection.n_references", { min: 1 }),
    choiceField("selection.method"),
    choiceField("embedding.source", names(dataset.embeddings)),
    numberField("similarity.size", { min: 2 }),
    choiceField("embedding.batch", columns, "Samples are integrated, and slides kept apart"),
    covariates,
    dataset.matrices.length > 1 && choiceField("matrix.source", names(dataset.matrices)),
    types.length > 1 && choiceField("matrix.feature_type", types),
    choiceField("matrix.transform"),
    choiceField("preset"),
    choiceField("testing.correction"),
    numberField("testing.alpha", { min: 0, max: 1, step: "any" }),
    numberField("subset.min_depth", { min: 0 }),
    numberField("matrix.min_cells", { min: 1 }),
  ];
}
