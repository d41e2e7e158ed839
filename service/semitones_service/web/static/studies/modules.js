// Modules: groups of features that share a pattern, each with its activity on the map.

import * as api from "../api.js";
import { featurePaint, paint, populationPaint } from "../explore/paints.js";
import { listHeading } from "../explore/references.js";
import { heading, rankedTable } from "../explore/table.js";
import { colourBy, openFeature } from "../explore/view.js";
import { start } from "../settings/planned-form.js";
import { button, el } from "../ui/dom.js";
import { notes } from "../ui/messages.js";
import { count, counted, nounOf } from "../ui/words.js";
import { SHOWN } from "./markers.js";

export const findModules = ({ job }) => start({ kind: "modules", from: job.id });

const modulesOf = ({ job, keep }) => keep("modules", "", () => api.allRows(job, "modules"));
const openModule = (module) => colourBy({}, { module, feature: null });

export const modules = {
  working: "Finding modules",
  isDerived: true,
  hasNoPins: true,
  listTitle: "Modules",
  async list(context) {
    const item = ({ module, name, n_features: n }, i) => {
      const parts = [el("b.number", String(i + 1)), el("span", name), el("small", count(n))];
      return el(
        "li",
        button(parts, () => openModule(module), "", {
          title: name,
          ariaPressed: module === context.view.module,
        }),
      );
    };
    return [
      listHeading("Modules", `${nounOf(context.job)}s`),
      el("div.scroll", el("ul", (await modulesOf(context)).map(item))),
    ];
  },
  paints(context) {
    const { module } = context.view;
    return [
      featurePaint(context),
      module != null && paint("activity", "The module's activity", { feature: module }),
      populationPaint(context),
    ];
  },
  async panel(context) {
    const all = await modulesOf(context);
    const position = all.findIndex(({ module }) => module === context.view.module);
    return position < 0 ? overview(context, all) : ofModule(context, all, position);
  },
};

async function overview({ job, view }, all) {
  const noun = nounOf(job);
  const [own] = view.feature == null ? [] : await api.allRows(job, "features", { feature: view.feature });
  const parts = [
    el("h2", counted(all.length, "module")),
    el(
      "p.hint",
      `A module is a group of ${noun}s that rise and fall together. Choose one to see its ${noun}s, and its activity in each cell.`,
    ),
    own && membership(own, all),
    notes(job.warnings),
  ];
  return { parts, rows: { name: "list of modules", table: "modules", query: {}, total: all.length } };
}

function membership({ feature, feature_name: name, module }, all) {
  const number = all.findIndex((each) => each.module === module) + 1;
  const link = button(`module ${number}`, () => openFeature(feature, { module }), ".link");
  return el("p.samples", el("b", name), " is in ", number ? link : "no module");
}

async function ofModule({ job, view, references }, all, position) {
  const { module, name, n_features: total, best_reference: best } = all[position];
  // The table lists the features module by module, the heaviest first.
  const query = {
    offset: all.slice(0, position).reduce((sum, each) => sum + each.n_features, 0),
    limit: total,
  };
  const cut = total > SHOWN ? { limit: SHOWN } : undefined;
  const [{ rows }, [own]] = await Promise.all([
    api.table(job, "features", { ...query, ...cut }),
    view.feature == null ? [] : api.allRows(job, "features", { feature: view.feature }),
  ]);
  const about = (row) => ({
    text: row.feature_name,
    isChosen: row.feature === view.feature,
    choose: () => openFeature(row.feature),
  });
  const [noun, home] = [nounOf(job), references.find((each) => each.name === best)];
  return {
    parts: [
      heading([el("b.number", String(position + 1)), name], () => openModule(null)),
      el("p.hint", `${counted(total, noun)}, most like population ${home.number}: ${home.title}`),
      own && own.module !== module && membership(own, all),
      rankedTable(noun, rows, about, ["weight"]),
      cut && el("p.hint", `These are the top ${SHOWN}; Download has all.`),
    ],
    rows: {
      name: `${noun}s of module ${position + 1}`,
      table: "features",
      query,
      cut,
      total,
      areFeatures: true,
    },
  };
}
