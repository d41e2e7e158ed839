// Labelling the cells from known markers.

import * as api from "../api.js";
import { dialog, formDialog, reporting } from "../ui/dialogs.js";
import { button, el } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { LABELS } from "../ui/labels.js";
import { newNotices, notes } from "../ui/messages.js";
import { succeeded } from "../ui/progress.js";
import { askToDelete } from "./naming.js";
import { annotationPaints } from "./paints.js";
import { search } from "./search.js";
import { colourBy } from "./view.js";

const EXAMPLE = "B cells: MS4A1 CD79A\nNK cells: GNLY GZMB\nMonocytes: CD14 LYZ";
const HINT =
  "One cell type to a line. Each cell gets the type whose markers are most enriched around it, or none.";

export function askForMarkers(context) {
  const { dataset, job, annotations } = context;
  const stored = `semitones-markers:${dataset.id}`;
  const value = sessionStorage.getItem(stored) ?? written(annotations[0]?.request.markers);
  const text = el("textarea", { name: "text", rows: 8, required: true, placeholder: EXAMPLE, value });
  text.oninput = () => sessionStorage.setItem(stored, text.value);

  // It ends once the job is accepted, so that a refusal is shown beside what was typed.
  async function submit() {
    const markers = await asTheDataHasThem(job, parse(text.value));
    reporting(showWhenDone)(context, await api.startJob({ kind: "annotation", from: job.id, markers }));
  }
  const earlier = annotationPaints(context).map(({ text: name }, i) => {
    const remove = () =>
      askToDelete({ ...annotations[i], name }, () => context.renew().then(() => box.close()));
    const remover = button("Delete", remove, ".link", { ariaLabel: `Delete ${name}` });
    return el("div.added", el("div.titled", el("b", name), remover), notes(newNotices(annotations[i], job)));
  });
  const box = formDialog(
    "Annotate the cells",
    submit,
    field(LABELS.markers, text, HINT),
    el("button.primary", "Annotate"),
    earlier,
  );
}

async function showWhenDone({ job, map, signal, renew }, started) {
  const annotation = await succeeded(started, map.status, "Annotating the cells", signal);
  await renew();
  colourBy({ annotation: annotation.id });
  const news = notes(newNotices(annotation, job));
  if (news) dialog("Notes on the annotation", news, el("p.hint", "Annotate shows these notes again."));
}

/** `gnly` becomes GNLY. A name that fits no feature, or several, is left to the job. */
async function asTheDataHasThem(job, markers) {
  const texts = [...new Set(Object.values(markers).flat())];
  const found = await search(job, texts);
  const spelling = new Map(
    texts.map((text, i) => [text, found[i].exact.length === 1 ? found[i].exact[0] : null]),
  );
  const respelled = (text) =>
    spelling.get(text)?.feature_name === text ? text : (spelling.get(text)?.feature ?? text);
  return Object.fromEntries(Object.entries(markers).map(([label, names]) => [label, names.map(respelled)]));
}

const written = (markers) =>
  markers?.constructor === Object
    ? Object.entries(markers)
        .map(([label, names]) => `${label}: ${names.join(" ")}`)
        .join("\n")
    : "";

function parse(text) {
  const markers = new Map();
  for (const line of text.split("\n").filter((line) => line.trim())) {
    const [, label, features] = line.match(/^\s*([^:]*[^:\s])\s*:(.*\S.*)$/) ?? [];
    if (!label) throw new Error(`Write a name, a colon and its markers, which this line lacks: ${line}`);
    markers.set(label, [...(markers.get(label) ?? []), ...features.split(/[\s,;]+/).filter(Boolean)]);
  }
  return Object.fromEntries(markers);
}
