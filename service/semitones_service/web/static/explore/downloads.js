// Taking results away: what is on the screen, and the whole analysis.

import * as api from "../api.js";
import { dialog } from "../ui/dialogs.js";
import { el } from "../ui/dom.js";
import { counted, nounOf } from "../ui/words.js";
import { pinsOf } from "./references.js";
import { objectUrl, offer, save } from "./saving.js";

const TABLES = {
  changes: "Each tested feature's change in each population",
  abundance: "Whether each population grows or shrinks",
  samples: "Each sample's cells in each population",
  modules: "The modules",
  markers: "Significant features of all references",
  scores: "Every feature at every reference",
  features: "Each feature",
  references: "The reference cells and their names",
  cells: "Each cell and its population",
  composition: "The make-up of each neighbourhood",
};
const ANNOTATION_TABLES = {
  cells: "Each cell's label",
  labels: "The cells of each label",
  members: "Each known marker, and whether it was used",
};
const TEXT = ["csv", "tsv", "parquet"];
const PICTURES = ["png", "svg"];

export const plotOffer = (job, plot, name, about, query) => ({
  name,
  about,
  formats: PICTURES,
  path: `${api.jobPath(job.id)}/plots/${plot}`,
  query,
});

export function offerDownloads(context) {
  const { dataset } = context;
  const section = (title, offers) =>
    offers.some(Boolean) && [el("h3", title), offers.filter(Boolean).map((each) => offer(dataset, each))];
  dialog(
    "Download",
    section("What is shown", ofView(context)),
    section("The annotation", ofAnnotation(context)),
    section("The whole analysis", ofAnalysis(context)),
  );
}

function ofView(context) {
  const { job, map, shown } = context;
  const { rows, plot, places, colouring } = shown;
  const picture = places && { ...places.query, ...colouring.query, ...map.framing, pins: pinsOf(context) };
  return [
    picture &&
      plotOffer(
        job,
        "references",
        colouring.title ? `map of ${colouring.title}` : "map",
        "With these colours and pins",
        picture,
      ),
    plot,
    rows && {
      name: rows.name,
      about: counted(rows.total, "row"),
      formats: [...(rows.areFeatures ? [setFormat(job)] : []), ...TEXT],
      path: api.tablePath(job, rows.table),
      query: rows.query,
    },
  ];
}

function ofAnnotation({ view, annotations }) {
  const job = annotations.find(({ id }) => id === view.annotation);
  const ofTable = ([table, about]) => ({
    name: `annotation ${table}`,
    about,
    formats: TEXT,
    path: api.tablePath(job, table),
  });
  return job ? Object.entries(ANNOTATION_TABLES).map(ofTable) : [];
}

function ofAnalysis({ job, tables, study }) {
  const path = api.jobPath(job.id);
  const order = [...new Set([...Object.keys(TABLES), ...Object.keys(tables)])].filter(
    (name) => name in tables,
  );
  const ofTable = (name) => ({
    name,
    about: [TABLES[name], counted(tables[name].n_rows, "row")].filter(Boolean).join(" · "),
    formats: [...(name === "markers" ? [setFormat(job)] : []), ...TEXT],
    path: api.tablePath(job, name),
  });
  const hasBackground = setFormat(job) === "bed" && tables.features?.columns.includes("status");
  return [
    study.hasReport && {
      name: "report",
      about: "One file to send on",
      formats: ["html"],
      path: `${path}/report`,
      isFixed: true,
    },
    ...order.map(ofTable),
    hasBackground && {
      name: "background",
      about: "Every peak that was scored, as GREAT needs",
      formats: ["bed"],
      path: api.tablePath(job, "features"),
    },
    {
      name: "results",
      about: "All tables, to join onto your AnnData",
      formats: ["h5ad"],
      path: `${path}/results/h5ad`,
      isFixed: true,
    },
    ...(study.hasDots
      ? [
          dotsOffer(job),
          plotOffer(job, "populations", "tree", "The distinct populations"),
          plotOffer(job, "markers", "heat map", "Top markers by reference"),
        ]
      : []),
  ];
}

const setFormat = (job) => (nounOf(job) === "peak" ? "bed" : "gmt");
const dotsOffer = (job) => plotOffer(job, "dots", "dot plot", "Top markers of the distinct populations");

export const saveReport = ({ dataset, job }) =>
  save(dataset, "report", "html", `${api.jobPath(job.id)}/report`);

export async function showDots({ dataset, job }) {
  const dots = dotsOffer(job);
  const src = await objectUrl(dots.path, { format: "svg" });
  const picture = el(
    "div.picture",
    { tabIndex: 0, role: "group", ariaLabel: "Picture" },
    el("img", { src, alt: dots.about }),
  );
  const box = dialog("What marks each population", offer(dataset, dots), picture);
  box.classList.add("wide");
  box.addEventListener("close", () => URL.revokeObjectURL(src));
}
