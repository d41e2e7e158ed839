// What the explorer shows for each kind of job. A study has:
//
//   working          what to call its progress
//   list(context)    the elements at the left
//   panel(context)   the `parts` at the right, and which `rows` and `plot` they show
//   paints(context)  its own ways to colour the map, the default first
//   next             buttons that start further analyses
//
// and flags that say what else applies, such as `hasReport`.

import { askForMarkers } from "../explore/annotation.js";
import { comparison } from "./comparison.js";
import { askToCompare } from "./comparison-form.js";
import { contrast } from "./contrast.js";
import { askToContrast } from "./contrast-form.js";
import { markers } from "./markers.js";
import { findModules, modules } from "./modules.js";

const next = {
  Annotate: askForMarkers,
  "Compare conditions": askToCompare,
  Contrast: askToContrast,
  Modules: findModules,
};

const STUDIES = new Map(
  Object.entries({
    testing: () => ({ ...markers, next, hasDots: true, hasReport: true }),
    scoring: () => ({ ...markers, next }),
    comparison: () => comparison,
    contrast,
    modules: () => modules,
  }),
);

/** Nothing, for a kind that has no screen. */
export const studyOf = (job) => STUDIES.get(job.kind)?.(job);
