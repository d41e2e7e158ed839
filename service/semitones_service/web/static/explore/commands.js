// The calls that repeat what the page did.

import * as api from "../api.js";
import { hasKey } from "../key.js";
import { dialog } from "../ui/dialogs.js";
import { button, el } from "../ui/dom.js";
import { count } from "../ui/words.js";

// Inside single quotes, a shell gives meaning to nothing but the quote itself.
const quoted = (text) => `'${String(text).replaceAll("'", "'\\''")}'`;

export function offerCommands({ job, shown: { rows } }) {
  const curl = hasKey() ? 'curl -H "Authorization: Bearer $SEMITONES_API_KEY"' : "curl";
  const fetching = (query) =>
    `${curl} ${quoted(api.url(api.tablePath(job, rows.table), { ...rows.query, ...query, format: "csv" }))}`;
  // Unlike the request, which may name a job since deleted, the resolved settings stand alone.
  const headers = "-H 'Prefer: wait=600' -H 'Content-Type: application/json'";
  const request = `${headers} -d ${quoted(JSON.stringify(job.resolved))}`;
  dialog(
    "The same with curl",
    hasKey() &&
      el("p", "First give your shell the API key: ", el("code", "export SEMITONES_API_KEY=your-key")),
    rows && command("Fetch the rows shown", fetching(rows.cut)),
    rows?.cut && command(`Fetch all ${count(rows.total)}`, fetching()),
    command("Run this analysis", `${curl} ${request} ${quoted(api.url("jobs"))}`),
  );
}

function command(title, text) {
  const code = el("pre", { tabIndex: 0 }, text);
  const copy = button("Copy", () => {
    getSelection().selectAllChildren(code);
    // Unlike navigator.clipboard, this also works on plain HTTP.
    if (document.execCommand("copy")) copy.textContent = "Copied";
  });
  return el("section.command", el("h3", title), copy, code);
}
