// An analysis's name, and the questions that change or delete it.

import * as api from "../api.js";
import { askForName, confirmRemoval } from "../ui/dialogs.js";
import { capitalised } from "../ui/words.js";

const TITLES = { testing: "Markers", scoring: "Scores" };

export function jobTitle({ name, kind, request }) {
  const subject = kind === "comparison" && request.condition ? ` by ${request.condition}` : "";
  return name || (TITLES[kind] ?? capitalised(kind.replace("_", " "))) + subject;
}

export const askToRename = (job, then) =>
  askForName("Rename the analysis", jobTitle(job), (name) =>
    api.patch(api.jobPath(job.id), { name }).then(then),
  );

export function askToDelete(job, then) {
  const consequence = "Its results are deleted. Analyses that were started from it are kept.";
  confirmRemoval("Delete", jobTitle(job), consequence, () => api.remove(api.jobPath(job.id)).then(then));
}
