// Numbers and names as the page says them.

export const count = (n) => Math.round(n).toLocaleString("en");
export const counted = (n, noun) => `${count(n)} ${noun}${Math.round(n) === 1 ? "" : "s"}`;
export const fixed = (x, digits) => (x == null ? "–" : x.toFixed(digits).replace("-", "−"));
export const brief = (x) => x.toLocaleString("en", { maximumSignificantDigits: 3 });
export const signed = (x) => (x > 0 ? "+" : "") + fixed(x, 1);
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);

export function probability(p) {
  if (p == null) return "–";
  if (p < 1e-300) return "<1e-300";
  return p < 0.001 ? p.toExponential(0) : p.toFixed(3);
}

export function bytes(n) {
  const power = n < 1e6 ? 1 : n < 1e9 ? 2 : 3;
  return `${brief(n / 1000 ** power)} ${["kB", "MB", "GB"][power - 1]}`;
}

export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const featureNoun = (type) => ({ "Gene Expression": "gene", Peaks: "peak" })[type] ?? "feature";

export const nounOf = (job) => featureNoun(job.resolved.matrix.feature_type);

export const datasetName = (dataset) => dataset.name || dataset.id;

export function datasetSize(dataset) {
  const types = Object.keys(dataset.feature_types);
  const noun = featureNoun(types.length === 1 && types[0]);
  return `${counted(dataset.n_cells, "cell")} × ${counted(dataset.n_features, noun)}`;
}

const STAGES = {
  matrix: "Normalising",
  embedding: "Finding similar cells",
  selection: "Choosing references",
  scoring: "Scoring features",
  testing: "Testing significance",
  tables: "Writing the tables",
  layout: "Laying out the cells",
};

export const stageName = (stage) => (stage ? (STAGES[stage] ?? capitalised(stage)) : "Waiting for a worker");
