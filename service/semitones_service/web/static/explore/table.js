// The tables beside the map, and the heading above them.

import { closer, el } from "../ui/dom.js";
import { fixed, percent, probability } from "../ui/words.js";

/** A column is a key of the rows, a title, what the title means, and how a value is written. */
export const COLUMNS = {
  score: ["Score", "How closely the feature follows the neighbourhood"],
  weight: ["Weight", "How closely the feature follows the module"],
  log2_fold_change: ["log₂FC", "Fold change, as a power of two", (x) => fixed(x, 1)],
  fraction_in: ["In", "Share of the neighbourhood's cells in which it is detected", percent],
  fraction_out: ["Out", "Share of the other cells in which it is detected", percent],
  samples_agreeing: [
    "Samples",
    "In how many of the tested samples it holds",
    (n, row) => (n == null ? "–" : `${n}/${row.samples_tested}`),
  ],
  q_value: ["q", "The p-value, corrected for the number of tests", probability],
};

export const heading = (text, close, ...actions) =>
  el("div.titled", el("h2", text), actions, close && closer(close));

/** `about(row)` gives its `text`, whether it `isChosen`, and how to `choose` it. The first of `keys` gets bars. */
export function rankedTable(subject, rows, about, keys = Object.keys(COLUMNS), titles = {}) {
  const [barred, ...others] = keys.filter((key) => rows.some((row) => row[key] != null));
  const longest = Math.max(...rows.map((row) => Math.abs(row[barred])));
  const body = rows.map((row) => {
    const { text, isChosen, choose } = about(row);
    const bar = el(row[barred] < 0 ? "i.bar.negative" : "i.bar", {
      style: { width: percent(Math.abs(row[barred]) / longest) },
    });
    return el(
      isChosen ? "tr.chosen" : "tr",
      { onclick: choose },
      el(
        "th",
        { scope: "row" },
        el("button.link", { type: "button", title: text, ariaPressed: Boolean(isChosen) }, text),
      ),
      el("td.score", bar, fixed(row[barred], longest < 0.1 ? 3 : 2)),
      others.map((key) => el("td", COLUMNS[key][2](row[key], row))),
    );
  });
  const title = (key) =>
    el("th", { title: titles[key]?.[1] ?? COLUMNS[key][1] }, (titles[key] ?? COLUMNS[key])[0]);
  const head = el("tr", el("th.subject", subject), [barred, ...others].filter(Boolean).map(title));
  return el("div.scroll", el("table", el("thead", head), el("tbody", body)));
}
