// A job's references, and the tree of them.

import * as address from "../address.js";
import * as api from "../api.js";
import { askForName } from "../ui/dialogs.js";
import { button, dot, el } from "../ui/dom.js";
import { checkbox } from "../ui/forms.js";
import { count, counted } from "../ui/words.js";
import { openReference } from "./view.js";

/** The job's tables by name. */
export async function loadTables(job) {
  const { tables } = await api.get(`${api.jobPath(job.id)}/results`);
  return Object.fromEntries(tables.map((table) => [table.name, table]));
}

export async function loadReferences(job, tables) {
  const rows = tables.references ? await api.allRows(job, "references") : [];
  const names = rows.some((row) => "name" in row) ? null : await namesByMarkers(job, tables);
  return rows.map((row, i) => ({
    row,
    name: row.reference,
    number: i + 1,
    title:
      (names
        ? names
            .get(row.reference)
            ?.map((marker) => marker.feature_name)
            .join(", ")
        : row.name) || "no markers",
    cell: row.cell_index,
    size: row.effective_cells,
    isDistinct: row.same_as == null,
    isAdded: job.resolved.selection?.add?.includes(row.reference),
  }));
}

/** For results that were stored before references had names. */
async function namesByMarkers(job, tables) {
  const table = ["markers", "scores"].find((name) => name in tables);
  const rows = table
    ? await api.allRows(job, table, { top: 3, direction: "positive", columns: "reference,feature_name" })
    : [];
  return Map.groupBy(rows, (row) => row.reference);
}

/** Those that are listed and marked: the distinct ones, unless a repeat is open or all are asked for. */
const showsRepeats = ({ view, reference }) => Boolean(view.repeats) || reference?.isDistinct === false;

export const pinsOf = (context) =>
  context.study.hasNoPins || context.view.pins === "none"
    ? "none"
    : showsRepeats(context)
      ? "all"
      : "distinct";

export const shownReferences = (context) =>
  context.references.filter(({ isDistinct }) => isDistinct || showsRepeats(context));

/** `aside(reference)` is written at the right of each, under the word `asideTitle`. */
export function referenceTree(context, asideTitle = "cells", aside = ({ size }) => el("small", count(size))) {
  const { references, reference: chosen, populationColours } = context;
  const shown = shownReferences(context);
  const byName = new Map(references.map((reference) => [reference.name, reference]));
  const standIn = (name) => byName.get(name)?.row.same_as ?? name;
  const childrenOf = Map.groupBy(
    shown.toSorted((a, b) => b.size - a.size),
    ({ row }) => row.same_as ?? standIn(row.parent) ?? null,
  );
  const item = (reference) => {
    const { name, number, title, isAdded, isDistinct } = reference;
    const colour = populationColours.get(name);
    const parts = [
      el(isAdded ? "b.number.added" : "b.number", String(number)),
      populationColours.size > 0 && (colour ? dot(colour) : el("i.dot.hollow")),
      el("span", title),
      aside(reference),
    ];
    const properties = { title, ariaPressed: reference === chosen, dataset: { key: name } };
    return el(
      "li",
      button(parts, () => openReference(name), isDistinct ? "" : ".repeat", properties),
      branch(name),
    );
  };
  const branch = (name) => childrenOf.has(name) && el("ul", childrenOf.get(name).map(item));
  const nRepeats = references.filter(({ isDistinct }) => !isDistinct).length;
  const onchange = ({ target }) =>
    address.change(target.checked ? { repeats: 1 } : { repeats: null, reference: standIn(chosen?.name) });
  const toggle = checkbox(`Show ${counted(nRepeats, "repeat")}`, {
    checked: showsRepeats(context),
    onchange,
  });
  return [
    listHeading("Populations", asideTitle),
    el("div.scroll", branch(null)),
    nRepeats > 0 && el("div.foot", toggle),
  ];
}

/** The filter that narrows a table to the references shown. */
export function shownFilter(context) {
  const shown = shownReferences(context);
  return { reference: shown.length < context.references.length ? shown.map(({ number }) => number) : null };
}

export const listHeading = (title, asideTitle) => el("div.heading", el("h2", title), el("small", asideTitle));

export function askToRenameReference({ job, renew }, reference) {
  const rename = (name) =>
    api.patch(api.jobPath(job.id), { reference_names: { [reference.name]: name || null } }).then(renew);
  askForName(
    `Rename population ${reference.number}`,
    reference.title,
    rename,
    "Leave it empty for the name that its markers give.",
  );
}
