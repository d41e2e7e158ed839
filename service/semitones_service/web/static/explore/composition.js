// What a neighbourhood is made of.

import * as address from "../address.js";
import * as api from "../api.js";
import { dot, el } from "../ui/dom.js";
import { field, select } from "../ui/forms.js";
import { percent } from "../ui/words.js";
import { annotationPaints, columnPaints, populationPaint } from "./paints.js";
import { colourKey } from "./view.js";

export async function compositionOf(context) {
  const { job, view, reference } = context;
  const choices = [...annotationPaints(context), ...columnPaints(context), populationPaint(context)].filter(
    Boolean,
  );
  if (!choices.length)
    return el("p.empty", "The dataset has no cell column. Add a table to it, or annotate the cells.");
  const wanted = [view.by, colourKey(view), colourKey({ column: job.resolved.embedding.batch })];
  const chosen =
    wanted.map((key) => choices.find(({ part }) => colourKey(part) === key)).find(Boolean) ?? choices[0];
  const parts = await api.get(`${api.jobPath(job.id)}/composition`, {
    reference: reference.name,
    ...chosen.query,
  });

  const by = select(
    "by",
    choices.map(({ part, text }) => [colourKey(part), text]),
  );
  Object.assign(by, { value: colourKey(chosen.part), onchange: () => address.change({ by: by.value }) });
  const row = ({ value, colour, share, share_of_all: ofAll }) =>
    el(
      "tr",
      el("th", { scope: "row" }, el("span.group", dot(colour), value)),
      el(
        "td.score",
        el("i.bar", { style: { width: percent(share), background: `${colour}55` } }),
        percent(share),
      ),
      el("td", percent(ofAll)),
    );
  const head = el("tr", el("th", "Value"), el("th", "Here"), el("th", "All cells"));
  return [
    field("By the column", by),
    el(
      "div.scroll",
      { tabIndex: 0, role: "group", ariaLabel: "Make-up" },
      el("table.still", el("thead", head), el("tbody", parts.map(row))),
    ),
  ];
}
