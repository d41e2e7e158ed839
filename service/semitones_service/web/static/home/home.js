// The first screen: upload a dataset, or open one.

import * as address from "../address.js";
import * as api from "../api.js";
import { chooser, dropped } from "../ui/chooser.js";
import { formDialog, reporting } from "../ui/dialogs.js";
import { button, el, fill } from "../ui/dom.js";
import { checkbox, field } from "../ui/forms.js";
import { liveList } from "../ui/live-list.js";
import { datasetName, datasetSize, when } from "../ui/words.js";
import { upload, uploads } from "./uploads.js";

export async function showHome({ root, signal }) {
  const list = el("div");
  const refresh = await liveList("datasets", {}, signal, (datasets) => fill(list, listing(datasets)));
  uploads.addEventListener("uploaded", reporting(refresh), { signal });
  fill(
    root,
    el(
      "div.column",
      el("h1", "Find marker genes and peaks, without clustering"),
      el(
        "p.lead",
        "SEMITONES picks reference cells all over your data, and finds what is enriched around each.",
      ),
      dropZone((files) => upload(files, signal)),
      list,
    ),
  );
}

function dropZone(send) {
  const zone = el(
    "div.drop",
    el("h2", "Drop files or folders here"),
    el("p.hint", "h5ad, 10x files or a table of counts, loose or in an archive. RNA, ATAC or spatial."),
    el("p.hint", "Samples dropped together become one dataset. Add a sample sheet, if you have one."),
    el(
      "div.row",
      chooser("Choose files", { multiple: true }, send, ".primary"),
      chooser("Choose a folder", { webkitdirectory: true }, send),
    ),
  );
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = reporting(async (event) => {
    zone.classList.remove("over");
    const files = await dropped(event.dataTransfer);
    if (files.length) send(files);
  });
  return zone;
}

function listing(datasets) {
  const ready = datasets.filter(({ status }) => status === "ready");
  return [
    el(
      "div.titled",
      el("h2", "Your datasets"),
      ready.length > 1 && button("Join as samples…", () => askToJoin(ready), ".link"),
    ),
    datasets.length
      ? el("ul.card.entries", datasets.map(entry))
      : el("p.hint", "None yet. What you upload stays here until you delete it."),
  ];
}

function entry(dataset) {
  const state = { processing: "Being read", failed: "Could not be read" }[dataset.status];
  const link = el(
    "a.entry",
    { href: address.href({ dataset: dataset.id }), dataset: { key: dataset.id } },
    el("strong", datasetName(dataset)),
    el(`span.${dataset.status}`, state ?? datasetSize(dataset)),
    el("time", when(dataset.created_at)),
  );
  return el("li", link);
}

function askToJoin(datasets) {
  async function join({ name, ...chosen }) {
    const from = Object.keys(chosen).reverse();
    if (from.length < 2) throw new Error("Choose two datasets or more.");
    address.go({ dataset: (await api.post("datasets", { from, name })).id });
  }
  const boxes = datasets.map((dataset) => checkbox(datasetName(dataset), { name: dataset.id }));
  formDialog(
    "Join datasets as samples",
    join,
    el("fieldset.checks", el("legend", "Each becomes a sample under its name, and stays as it is"), boxes),
    field("Name of the study", el("input", { name: "name", required: true, maxLength: 200 })),
    el("button.primary", "Join"),
  );
}
