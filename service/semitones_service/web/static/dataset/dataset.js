// A dataset: what was read from it, and its analyses.

import * as address from "../address.js";
import * as api from "../api.js";
import { analysisForm } from "../settings/analysis-form.js";
import { askForName, confirmRemoval } from "../ui/dialogs.js";
import { button, el, fill } from "../ui/dom.js";
import { liveList } from "../ui/live-list.js";
import { notes } from "../ui/messages.js";
import { showProgress } from "../ui/progress.js";
import { datasetName, datasetSize } from "../ui/words.js";
import { listAnalyses } from "./analyses.js";
import { listTables, tableAdder } from "./cell-tables.js";
import { contents } from "./contents.js";
import { failure } from "./failure.js";

export async function showDataset(screen) {
  const { root, signal } = screen;
  if (api.isUnfinished(screen.dataset)) {
    const card = el("div.card.alone");
    fill(root, card);
    screen.dataset = await api.untilEnded(
      api.datasetPath(screen.dataset.id),
      showProgress(card, "Reading the data"),
      signal,
    );
  }
  const { dataset } = screen;
  if (dataset.error) return fill(root, el("div.column", heading(screen), failure(screen)));

  const [analyses, tables] = [el("div"), el("div")];
  const refresh = await liveList("jobs", { dataset: dataset.id }, signal, (jobs) => {
    fill(
      analyses,
      listAnalyses(jobs, () => refresh()),
    );
    fill(tables, listTables(jobs, screen));
  });
  fill(
    root,
    el(
      "div.column.wide",
      heading(screen),
      el("p.lead", datasetSize(dataset)),
      el(
        "div.halves",
        el(
          "section.card",
          el("h2", "What was read"),
          contents(screen),
          notes(dataset.warnings),
          tables,
          tableAdder(screen),
        ),
        el("div", el("section.card", el("h2", "Find markers"), analysisForm(dataset)), analyses),
      ),
    ),
  );
}

function heading({ dataset, reload }) {
  const path = api.datasetPath(dataset.id);
  const rename = () =>
    askForName("Rename the dataset", dataset.name, (name) => api.patch(path, { name }).then(reload));
  const consequence = "Its analyses and their results are deleted with it. This cannot be undone.";
  const remove = () =>
    confirmRemoval("Delete", datasetName(dataset), consequence, () =>
      api.remove(path).then(() => address.go({})),
    );
  return el(
    "div.titled",
    el("h1", datasetName(dataset)),
    el("div.row", button("Rename dataset", rename), button("Delete dataset", remove)),
  );
}
