// An analysis: its progress, and then its results or its error.

import * as address from "../address.js";
import * as api from "../api.js";
import { studyOf } from "../studies/registry.js";
import { el, fill } from "../ui/dom.js";
import { problem } from "../ui/messages.js";
import { follow } from "../ui/progress.js";
import { Explorer } from "./explorer.js";

export async function showJob(screen, started) {
  const study = studyOf(started);
  if (!study) throw new Error(`The page has no screen for a job of the kind ${started.kind}.`);
  const card = el("div.card.alone");
  let job = started;
  if (api.isUnfinished(job)) {
    fill(screen.root, card);
    job = await follow(job, card, study.working, screen.signal);
  }
  if (job.status !== "succeeded") {
    const { from } = job.request;
    fill(
      card,
      el("h1", job.error ? "The analysis failed" : "The analysis was cancelled"),
      job.error && problem(job.error.detail),
      el(
        "p",
        el(
          "a",
          { href: address.href({ dataset: job.dataset, job: from }) },
          from ? "Back to the markers" : "Back to the dataset",
        ),
      ),
    );
    return fill(screen.root, card);
  }
  screen.explorer = new Explorer(screen, job);
  await screen.explorer.show(address.current());
}
