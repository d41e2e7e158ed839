// A contrast: of two sides, or of each reference with the one that it lies in.

import * as api from "../api.js";
import { featurePaint, neighbourhoodPaint, paint, populationPaint } from "../explore/paints.js";
import { listHeading, loadReferences, loadTables, referenceTree } from "../explore/references.js";
import { heading } from "../explore/table.js";
import { el } from "../ui/dom.js";
import { notes } from "../ui/messages.js";
import { counted, nounOf } from "../ui/words.js";
import { directionTabs, featureTable, placesOfFeature, referenceHeading } from "./markers.js";

const SIDE_TITLES = {
  log2_fold_change: ["log₂FC", "Fold change, A against B"],
  fraction_in: ["A", "Share of side A's cells in which it is detected"],
  fraction_out: ["B", "Share of side B's cells in which it is detected"],
};

const ofSides = {
  working: "Contrasting the sides",
  isDerived: true,
  hasNoPins: true,
  listTitle: "Sides",
  async list({ job, keep }) {
    const references = await keep("origin", "", () => originalReferences(job));
    const side = (name) =>
      el("p", el("b", `${name.toUpperCase()}: `), sideWorded(job.resolved[name], references));
    return [
      listHeading("Sides"),
      side("a"),
      side("b"),
      job.warnings.length > 0 && el("div.foot", notes(job.warnings)),
    ];
  },
  paints: (context) => [
    featurePaint(context),
    paint("sides", "The sides", { column: "side", of: context.job.id }),
  ],
  async panel(context) {
    const side = context.view.direction === "depleted" ? "B" : "A";
    const { parts, rows } = await featureTable(context, {
      query: { reference: "a" },
      phrase: `higher in ${side}`,
      titles: SIDE_TITLES,
    });
    return {
      parts: [
        heading("A against B"),
        directionTabs(context, { enriched: "Higher in A", depleted: "Higher in B" }),
        parts,
      ],
      rows,
    };
  },
};

const withParents = {
  working: "Contrasting the populations",
  isDerived: true,
  onSearch: { reference: null, direction: null },
  list: (context) => referenceTree(context),
  paints: (context) => [featurePaint(context), neighbourhoodPaint(context), populationPaint(context)],
  async panel(context) {
    const { job, reference, view } = context;
    if (!reference && view.feature != null) return placesOfFeature(context);
    if (!reference) {
      const hint = `Choose a population to see the ${nounOf(job)}s that tell it from the rest of the one it lies in. The outermost are set against all cells.`;
      return {
        parts: [el("h2", "Each population against its parent"), el("p.hint", hint), notes(job.warnings)],
      };
    }
    const [word, rest] = [
      view.direction === "depleted" ? "lower" : "higher",
      reference.row.parent == null ? "all other cells" : "the rest of its parent",
    ];
    const phrase = `${word} at reference ${reference.number} than in ${rest}`;
    const { parts, rows } = await featureTable(context, { query: { reference: reference.name }, phrase });
    return {
      parts: [
        referenceHeading(context),
        directionTabs(context, { enriched: "Higher", depleted: "Lower" }),
        parts,
      ],
      rows,
    };
  },
};

export const contrast = ({ request, resolved }) => ((resolved ?? request).a ? ofSides : withParents);

/** Those of the analysis that the contrast was started from, if it is still there. */
async function originalReferences({ dataset, request }) {
  const origin = request.from && (await api.list("jobs", { dataset })).find(({ id }) => id === request.from);
  return origin?.status === "succeeded" ? loadReferences(origin, await loadTables(origin)) : [];
}

function sideWorded({ reference, where, cells }, references) {
  if (cells) return counted(cells.length, "chosen cell");
  if (where)
    return Object.entries(where)
      .map(([name, values]) => `${name} is ${values.join(" or ")}`)
      .join(", and ");
  const known = references.find(({ name, number }) => name === reference || number === reference);
  return known ? `population ${known.number}, ${known.title}` : `reference ${reference}`;
}
