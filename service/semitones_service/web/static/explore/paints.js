// The ways to colour the map. Each has the `part` of the address that asks for it, a `text`, and
// the `query` that names it to the API.

import { nounOf, when } from "../ui/words.js";
import { colourKey } from "./view.js";

const MOST_GROUPS = 1000;

export const paint = (name, text, query) => ({ part: { paint: name }, text, query });

export const featurePaint = ({ job, view }, text = `Chosen ${nounOf(job)}`) =>
  view.feature != null && paint("feature", text, { feature: view.feature });

export const neighbourhoodPaint = ({ reference }) =>
  reference && paint("neighbourhood", "Neighbourhood", { reference: reference.name });

export const populationPaint = ({ job, tables }) =>
  tables.cells.columns.includes("population") &&
  paint("population", "Population", { column: "population", of: job.id });

export const columnPaints = ({ dataset }) =>
  dataset.cell_columns
    .filter(({ n_levels }) => !(n_levels > MOST_GROUPS))
    .map(({ name }) => ({ part: { column: name }, text: name, query: { column: name, of: "dataset" } }));

export const annotationPaints = ({ annotations }) =>
  annotations.map((job) => ({
    part: { annotation: job.id },
    text: job.name ?? `Annotation of ${when(job.created_at)}`,
    query: { column: "label", of: job.id },
  }));

/** The groups of choices, and the one that the view asks for. The study's first is the default. */
export function paintsOf(context) {
  const own = [...context.study.paints(context).filter(Boolean), paint("plain", "Nothing", {})];
  const groups = {
    "This analysis": own,
    "Cell columns": columnPaints(context),
    Annotations: annotationPaints(context),
  };
  const chosen = Object.values(groups)
    .flat()
    .find(({ part }) => colourKey(part) === colourKey(context.view));
  return { groups, chosen: chosen ?? own[0] };
}
