// The markers of an analysis: those of a reference, or where a feature is enriched.

import * as address from "../address.js";
import * as api from "../api.js";
import { compositionOf } from "../explore/composition.js";
import { featurePaint, neighbourhoodPaint, populationPaint } from "../explore/paints.js";
import { askToRenameReference, referenceTree, shownFilter, shownReferences } from "../explore/references.js";
import { heading, rankedTable } from "../explore/table.js";
import { openFeature, openReference } from "../explore/view.js";
import { aboutSamples } from "../settings/analysis-form.js";
import { button, el, tab } from "../ui/dom.js";
import { notes } from "../ui/messages.js";
import { count, counted, nounOf } from "../ui/words.js";

export const SHOWN = 100;
export const MAKE_UP = "make-up";

export const markers = {
  working: "Finding markers",
  addsReferences: true,
  onSearch: { reference: null, direction: null },
  list: (context) => referenceTree(context),
  paints: (context) => [featurePaint(context), neighbourhoodPaint(context), populationPaint(context)],
  panel(context) {
    if (context.reference) return ofReference(context);
    return context.view.feature == null ? overview(context) : placesOfFeature(context);
  },
};

/** The table that ranks a job's features. A scoring job has tested none. */
const tableOf = ({ tables }) => (tables.markers ? "markers" : "scores");

/** A row of tabs, from the `direction` of each to its text. The first is the default. */
export function directionTabs({ view }, texts) {
  const [first] = Object.keys(texts);
  const choose = (direction) => address.change({ direction: direction === first ? null : direction });
  return el(
    "div.tabs",
    Object.entries(texts).map(([name, text]) =>
      tab(text, name === (view.direction ?? first), () => choose(name)),
    ),
  );
}

export function referenceHeading(context) {
  const { reference, references } = context;
  const { row, number, title, size } = reference;
  const link = (words, name) => {
    const other = references.find((each) => each.name === name);
    return (
      other &&
      el(
        "p.hint",
        words,
        button(`${other.number} ${other.title}`, () => openReference(name), ".link"),
      )
    );
  };
  const rename = button("Rename", () => askToRenameReference(context, reference), ".link", {
    ariaLabel: "Rename the population",
  });
  const samples = row.n_samples ? ` from ${counted(row.n_samples, "sample")}` : "";
  return [
    heading(
      [el("b.number", String(number)), title],
      () => address.change({ reference: null, direction: null }),
      rename,
    ),
    el("p.hint", `About ${counted(size, "cell")}${samples}, around `, el("span.cell", reference.name)),
    link("A repeat of ", row.same_as) ?? link("Inside ", row.parent),
  ];
}

async function ofReference(context) {
  const { reference, view } = context;
  const top = [
    referenceHeading(context),
    directionTabs(context, { enriched: "Enriched", depleted: "Depleted", [MAKE_UP]: "Made of" }),
  ];
  if (view.direction === MAKE_UP) return { parts: [top, await compositionOf(context)] };
  const word = view.direction === "depleted" ? "depleted" : "enriched";
  const { parts, rows } = await featureTable(context, {
    query: { reference: reference.name },
    phrase: `${word} at reference ${reference.number}`,
  });
  return { parts: [top, parts], rows };
}

/** The best of the rows of `query`, in the view's direction. `phrase` says what they are. */
export async function featureTable(context, { table = tableOf(context), query: rows, phrase, keys, titles }) {
  const { job, view } = context;
  const [noun, isDepleted] = [nounOf(job), view.direction === "depleted"];
  const query = { ...rows, direction: isDepleted ? "negative" : "positive" };
  const [best, { total }, own] = await Promise.all([
    api.allRows(job, table, { ...query, top: SHOWN }),
    api.table(job, table, { ...query, limit: 1 }),
    view.feature == null ? [] : rowsOfFeature(job, table, { ...query, feature: view.feature }),
  ]);
  if (isDepleted) best.reverse();
  const beyond = own.filter(({ feature }) => !best.some((row) => row.feature === feature));
  const about = (row) => ({
    text: row.feature_name,
    isChosen: row.feature === view.feature,
    choose: () => openFeature(row.feature),
  });
  const cut = total > SHOWN ? { top: SHOWN } : undefined;
  const tally = `${counted(total, noun)} ${phrase}.${cut ? ` These are the top ${SHOWN}; Download has all.` : ""}`;
  return {
    parts: total
      ? [rankedTable(noun, [...best, ...beyond], about, keys, titles), el("p.hint", tally)]
      : el("p.empty", `No ${noun} is significantly ${phrase}.`),
    rows: { name: `${noun}s ${phrase}`, table, query, cut, total, areFeatures: true },
  };
}

/** A contrast keeps no list of the features, so one without rows is unknown to it. */
const rowsOfFeature = (job, table, query) =>
  api
    .allRows(job, table, query)
    .catch((error) => (error.code === "unknown_feature" ? [] : Promise.reject(error)));

export async function featureHeading({ job, view }) {
  const rows = await api.get(`${api.datasetPath(job.dataset)}/features`, {
    feature: view.feature,
    matrix: job.resolved.matrix.source,
  });
  const own = rows.rows.find((row) => row.feature === view.feature) ?? rows.rows[0];
  const parts = [
    heading(own.feature_name, () => openFeature(null)),
    own.feature !== own.feature_name && el("p.cell", own.feature),
  ];
  return { ...own, parts };
}

export async function placesOfFeature(context) {
  const { job, references, tables } = context;
  const { feature, feature_name: name, parts } = await featureHeading(context);
  const [table, query] = [tableOf(context), { feature, direction: "positive" }];
  const [found, [about]] = await Promise.all([
    rowsOfFeature(job, table, query),
    tables.features ? api.allRows(job, "features", { feature }) : [],
  ]);
  const where = (row) => {
    const { number, title } = references.find((each) => each.name === row.reference);
    return {
      text: `${number} ${title}`,
      choose: () => address.change({ reference: row.reference, direction: null }),
    };
  };
  const verdict =
    about && about.status !== "scored"
      ? `Not scored: ${about.status.replaceAll("_", " ")}`
      : `Enriched at ${count(found.length)} of ${counted(references.length, "reference")}`;
  return {
    parts: [
      parts,
      el("p.hint", verdict),
      found.length > 0 &&
        rankedTable(
          "where",
          found.toSorted((a, b) => b.score - a.score),
          where,
        ),
    ],
    rows: { name: `where ${name} is enriched`, table, query, total: found.length },
  };
}

function overview(context) {
  const { dataset, job, references } = context;
  const noun = nounOf(job);
  const samples = aboutSamples(dataset, job.resolved.embedding);
  const parts = [
    el("h2", counted(references.filter(({ isDistinct }) => isDistinct).length, "population")),
    el(
      "p.hint",
      `Each is the cells around one reference cell, and is named after the ${noun}s enriched in them.`,
    ),
    samples && el("p.samples", samples),
    el(
      "ol.steps",
      el(
        "li",
        el("b", "Choose a population"),
        " in the list or by its pin, to see its markers and what it is made of.",
      ),
      el("li", el("b", `Choose or search for a ${noun}`), " to see which cells have it."),
      el(
        "li",
        el("b", "Click any other cell"),
        " to make it a reference, such as one in a small group that has no pin.",
      ),
    ),
    job.warnings.length > 0 && [el("h3", "Notes on this analysis"), notes(job.warnings)],
  ];
  return {
    parts,
    rows: {
      name: "populations",
      table: "references",
      query: shownFilter(context),
      total: shownReferences(context).length,
    },
  };
}
