// The list of a dataset's analyses.

import * as address from "../address.js";
import { askToDelete, askToRename, jobTitle } from "../explore/naming.js";
import { studyOf } from "../studies/registry.js";
import { button, el } from "../ui/dom.js";
import { counted, when } from "../ui/words.js";

const NOT_ANALYSES = ["cell_table", "layout", "export"];

export function listAnalyses(jobs, refresh) {
  const analyses = jobs.filter(({ kind }) => !NOT_ANALYSES.includes(kind));
  const entry = (job) => {
    const title = jobTitle(job);
    const view = viewOf(job, jobs);
    const parts = [
      el("strong", title),
      el(`span.${job.status}`, about(job)),
      el("time", when(job.created_at)),
    ];
    const action = (verb, ask) =>
      button(verb, () => ask(job, refresh), ".link", {
        ariaLabel: `${verb} ${title}`,
        dataset: { key: verb + job.id },
      });
    return el(
      "li",
      view
        ? el("a.entry", { href: address.href(view), dataset: { key: job.id } }, parts)
        : el("div.entry", parts),
      action("Rename", askToRename),
      action("Delete", askToDelete),
    );
  };
  return (
    analyses.length > 0 && [
      el("h2.later", "Earlier analyses"),
      el("ul.card.entries.stacked", analyses.map(entry)),
    ]
  );
}

function viewOf(job, jobs) {
  const { id, kind, dataset, status, request } = job;
  if (studyOf(job)) return { dataset, job: id };
  const isShown =
    kind === "annotation" &&
    status === "succeeded" &&
    jobs.some((other) => other.id === request.from && studyOf(other));
  return isShown && { dataset, job: request.from, annotation: id };
}

function about({ kind, status, resolved }) {
  if (status !== "succeeded") return status;
  const { n_references: n, add = [] } = resolved.selection ?? {};
  if (kind === "annotation" || !Number.isInteger(n)) return "finished";
  return counted(n, "reference") + (add.length ? ` + ${add.length} added` : "");
}
