// Work that is under way.

import * as api from "../api.js";
import { reporting } from "./dialogs.js";
import { button, el, fill } from "./dom.js";
import { stageName } from "./words.js";

/** Shows a bar in `place`, and returns the function that moves it. */
export function showProgress(place, title, cancel) {
  const bar = el("progress", { ariaLabel: title });
  const caption = el("p.hint", "Starting");
  const stop = cancel && button("Cancel", cancel);
  fill(place, el("div.progress", el("strong", { role: "status" }, title), bar, caption, stop));
  return ({ fraction, stage, text = stageName(stage) }) => {
    if (fraction) bar.value = fraction;
    caption.textContent = text;
  };
}

/** The job once it has ended, however it ended. */
export function follow(job, place, title, signal) {
  const path = api.jobPath(job.id);
  const cancel = reporting(() => api.post(`${path}/cancel`));
  return api.untilEnded(path, showProgress(place, title, cancel), signal);
}

/** The job once it has succeeded. Otherwise it throws. */
export async function succeeded(started, place, title, signal) {
  try {
    const job = await follow(started, place, title, signal);
    if (job.status === "cancelled") throw new DOMException("It was cancelled.", "AbortError");
    if (job.error) throw new Error(job.error.detail);
    return job;
  } finally {
    fill(place);
  }
}
