// A comparison of conditions: the map of changes, a volcano plot and the table, each following the others.

import * as address from "../address.js";
import * as api from "../api.js";
import { compositionOf } from "../explore/composition.js";
import { plotOffer } from "../explore/downloads.js";
import { featurePaint, neighbourhoodPaint, paint, populationPaint } from "../explore/paints.js";
import { referenceTree, shownFilter, shownReferences } from "../explore/references.js";
import { rankedTable } from "../explore/table.js";
import { openFeature, openReference } from "../explore/view.js";
import { CHANGE_COLOURS } from "../rules.js";
import { el } from "../ui/dom.js";
import { field, select } from "../ui/forms.js";
import { notes } from "../ui/messages.js";
import { capitalised, count, counted, nounOf, signed } from "../ui/words.js";
import { MAKE_UP, directionTabs, featureHeading, featureTable, referenceHeading } from "./markers.js";
import { volcano } from "./volcano.js";

const KEYS = ["log2_fold_change", "q_value"];
const REASONS = {
  too_few_samples: "too few samples of a condition have cells here",
  confounded: "among the samples with cells here, the condition cannot be told from what it is adjusted by",
  no_residual: "too few samples have cells here to tell a change from chance",
  too_few_counts: "its cells have too few counts",
};

export const comparison = {
  working: "Comparing the conditions",
  isDerived: true,
  hasReport: true,
  async list(context) {
    const { rows } = await abundanceOf(context);
    const byReference = new Map(rows.map((row) => [row.reference, row]));
    return referenceTree(context, "log₂ change", ({ name }) => {
      const { log2_fold_change: change, significant } = byReference.get(name) ?? {};
      return el(significant ? `small.${change < 0 ? "fall" : "rise"}` : "small", signed(change));
    });
  },
  paints(context) {
    const { feature, level } = context.view;
    const noun = capitalised(nounOf(context.job));
    return [
      feature != null && paint("change", `${noun}'s change`, { change: "feature", feature, level }),
      paint("abundance", "Abundance", { change: "abundance", level }),
      featurePaint(context, `${noun}'s values`),
      neighbourhoodPaint(context),
      populationPaint(context),
    ];
  },
  async panel(context) {
    const abundance = await abundanceOf(context);
    if (context.reference) return ofReference(context, abundance);
    return context.view.feature == null ? overview(context, abundance) : ofFeature(context, abundance);
  },
};

/** The rows of the level in view, its name, and the control that says it or chooses another. */
async function abundanceOf({ job, view, keep }) {
  const all = await keep("abundance", "", () => api.allRows(job, "abundance"));
  const levels = [...new Set(all.map((row) => row.level))];
  const level = view.level ?? levels[0];
  const phrase = (name) => `${name} against ${job.resolved.baseline}`;
  const chooser = select(
    "level",
    levels.map((name) => [name, phrase(name)]),
  );
  Object.assign(chooser, { value: level, onchange: () => address.change({ level: chooser.value }) });
  return {
    level,
    phrase: phrase(level),
    rows: all.filter((row) => row.level === level),
    chooser: levels.length > 1 && field("Level", chooser),
  };
}

function overview(context, { level, phrase, rows, chooser }) {
  const { job, references } = context;
  const { sample, adjust_for: terms } = job.resolved;
  const shown = new Set(shownReferences(context).map(({ name }) => name));
  const listed = rows.filter((row) => shown.has(row.reference));
  const parts = [
    el("h2", phrase),
    el(
      "p.hint",
      `Each ${sample} is a replicate${terms.length ? `, paired or adjusted by ${terms.join(" and ")}` : ""}.`,
    ),
    chooser,
    el("p", `Choose a population to see which ${nounOf(job)}s change in it, or search for one.`),
    el(
      "h3",
      `${count(listed.filter((row) => row.significant).length)} of ${counted(listed.length, "population")} grow or shrink`,
    ),
    listed.length > 0 && byReference(references, listed, (name) => openReference(name)),
    job.warnings.length > 0 &&
      el("details", el("summary", counted(job.warnings.length, "note")), notes(job.warnings)),
  ];
  const query = { level, ...shownFilter(context) };
  return { parts, rows: { name: `abundance in ${phrase}`, table: "abundance", query, total: listed.length } };
}

function byReference(references, rows, choose) {
  const about = (row) => {
    const { number, title } = references.find(({ name }) => name === row.reference);
    return { text: `${number} ${title}`, choose: () => choose(row.reference) };
  };
  return rankedTable(
    "population",
    rows.toSorted((a, b) => (a.p_value ?? 1) - (b.p_value ?? 1)),
    about,
    KEYS,
  );
}

async function ofFeature(context, { level, phrase, chooser }) {
  const { feature, feature_name: name, parts } = await featureHeading(context);
  const query = { feature, level };
  const rows = await api.allRows(context.job, "changes", query);
  const tally = `Changes at ${count(rows.filter((row) => row.significant).length)} of ${counted(rows.length, "reference")} that tested it`;
  return {
    parts: [
      parts,
      el("p.hint", rows.length ? `${tally}, in ${phrase}.` : "No population has enough of it for a test."),
      chooser,
      rows.length > 0 && byReference(context.references, rows, (reference) => address.change({ reference })),
    ],
    rows: { name: `changes of ${name} in ${phrase}`, table: "changes", query, total: rows.length },
  };
}

async function ofReference(context, { level, phrase, chooser }) {
  const { job, view, reference, keep } = context;
  const top = [
    referenceHeading(context),
    directionTabs(context, { enriched: "Up", depleted: "Down", [MAKE_UP]: "Made of" }),
  ];
  if (view.direction === MAKE_UP) return { parts: [top, await compositionOf(context)] };
  if (!reference.row.tested)
    return { parts: [top, el("p.empty", `Not tested: ${REASONS[reference.row.reason]}.`)] };

  const query = { reference: reference.name, level };
  const columns = "feature,feature_name,log2_fold_change,p_value,significant";
  const significant = { ...query, max_q: job.resolved.testing.alpha };
  const way = `${view.direction === "depleted" ? "down" : "up"} at reference ${reference.number} in ${phrase}`;
  const [all, { parts, rows }] = await Promise.all([
    keep("changes", query, () => api.allRows(job, "changes", { ...query, columns })),
    featureTable(context, { table: "changes", query: significant, phrase: way, keys: KEYS }),
  ]);
  const choose = (row) =>
    openFeature(row.feature, { direction: row.log2_fold_change < 0 ? "depleted" : null });
  return {
    parts: [top, chooser, volcano(all, view.feature, choose, CHANGE_COLOURS), parts],
    rows,
    plot: plotOffer(
      job,
      "volcano",
      `volcano plot of reference ${reference.number} in ${phrase}`,
      "With the best changes named",
      query,
    ),
  };
}
