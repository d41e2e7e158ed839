// Adding a sample sheet or a table of cells to a dataset, and taking it away again.

import * as api from "../api.js";
import { chooser } from "../ui/chooser.js";
import { confirmRemoval } from "../ui/dialogs.js";
import { button, el, fill } from "../ui/dom.js";
import { field, form, select } from "../ui/forms.js";
import { LABELS } from "../ui/labels.js";
import { newNotices, notes, problem } from "../ui/messages.js";
import { showProgress, succeeded } from "../ui/progress.js";
import { when } from "../ui/words.js";

const cellsPath = (dataset) => `${api.datasetPath(dataset.id)}/cells`;

export function tableAdder({ dataset, signal, reload }) {
  const place = el("div");
  async function add(file, choices = {}) {
    const title = `Adding ${file.name}`;
    const move = showProgress(place, title);
    const onProgress = (sent, all) => move({ fraction: sent / all, text: "Uploading" });
    const given = Object.fromEntries(Object.entries(choices).filter(([, value]) => value));
    try {
      const body = new FormData();
      body.append("files", file); // with its name, which may tell a UMAP from a tissue
      const job = await api.upload(cellsPath(dataset), given, body, onProgress);
      await api.patch(api.jobPath(job.id), { name: file.name.slice(0, 200) });
      await succeeded(job, place, title, signal);
      await reload();
    } catch (error) {
      const again = form((values) => add(file, values), choiceFields(), el("button", "Add it again"));
      fill(
        place,
        error.name !== "AbortError" && [problem(error.message, `${file.name} was not added`), again],
      );
    }
  }
  return [chooser("Add a sample sheet or a table of cells…", {}, ([[, file]]) => add(file), ".link"), place];
}

const choiceFields = () =>
  el(
    "div.fields",
    ["cell_column", "prefix"].map((name) => field(LABELS[name], el("input", { name }))),
    field(
      LABELS.decimal,
      select("decimal", [
        ["", "Automatic"],
        [".", "Point"],
        [",", "Comma"],
      ]),
    ),
  );

export function listTables(jobs, { dataset, reload }) {
  return jobs
    .filter(({ kind, status }) => kind === "cell_table" && status === "succeeded")
    .map((job) => {
      const name = job.name ?? `Table of ${when(job.created_at)}`;
      async function remove() {
        await api.remove(cellsPath(dataset), { table: job.id });
        await api.remove(api.jobPath(job.id));
        await reload();
      }
      const ask = () =>
        confirmRemoval(
          "Remove",
          name,
          "Its columns leave the dataset. Finished analyses keep their results.",
          remove,
        );
      const remover = button("Remove", ask, ".link", { ariaLabel: `Remove ${name}` });
      return el(
        "div.added",
        el("div.titled", el("span", "Added: ", el("b", name)), remover),
        notes(newNotices(job, dataset)),
      );
    });
}
