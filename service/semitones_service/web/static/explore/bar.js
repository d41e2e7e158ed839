// The bar above an analysis: its name, and what can be done with it.

import * as address from "../address.js";
import { showSettings } from "../settings/used.js";
import { reporting } from "../ui/dialogs.js";
import { button, el } from "../ui/dom.js";
import { offerCommands } from "./commands.js";
import { offerDownloads, saveReport, showDots } from "./downloads.js";
import { askToRename, jobTitle } from "./naming.js";

/** `current()` is the explorer's context at the time of a click. */
export function analysisBar({ job, study, renew }, current) {
  function action(text, act, look) {
    const element = button(
      text,
      reporting(async () => {
        if (element.ariaBusy) return;
        element.ariaBusy = true;
        await Promise.resolve(current())
          .then(act)
          .finally(() => (element.ariaBusy = null));
        more.ariaExpanded = false;
      }),
      look,
    );
    return element;
  }
  // On a narrow screen the actions fold away under this.
  const more = button("More", () => (more.ariaExpanded = more.ariaExpanded !== "true"), ".more", {
    ariaExpanded: false,
  });
  const origin = study.isDerived && job.request.from;
  return [
    origin && el("a.back", { href: address.href({ dataset: job.dataset, job: origin }) }, "‹ Markers"),
    el("h1", jobTitle(job)),
    button("✎", () => askToRename(job, renew), ".link.pencil", {
      ariaLabel: "Rename the analysis",
      title: "Rename",
    }),
    more,
    el(
      "div.actions",
      el(
        "div.row.next",
        Object.entries(study.next ?? {}).map(([text, act]) => action(text, act)),
      ),
      el(
        "div.row",
        study.hasDots && action("Dot plot", showDots, ".quiet"),
        study.hasReport && action("Report", saveReport, ".quiet"),
        action("Settings", showSettings, ".quiet"),
        action("Copy as curl", offerCommands, ".quiet"),
      ),
    ),
    action("Download", offerDownloads, ".primary"),
  ];
}
