// Choosing the cells to analyse, by the values of their columns.

import * as api from "../api.js";
import { reporting } from "../ui/dialogs.js";
import { button, el, fill } from "../ui/dom.js";
import { checkbox, field, select } from "../ui/forms.js";
import { LABELS } from "../ui/labels.js";

const MOST_VALUES = 200;
const AS_SENT = { boolean: (level) => level === "true", numeric: Number, categorical: String };

export const groupColumns = (dataset) =>
  dataset.cell_columns.filter(({ n_levels }) => !(n_levels > MOST_VALUES));

/** The values of a column, as `[text, value in a request]` pairs. */
export async function valuesOf(dataset, name) {
  const column = dataset.cell_columns.find((each) => each.name === name);
  const listed = column.type === "categorical" && column.levels;
  const levels = listed || (await api.get(`${api.datasetPath(dataset.id)}/groups`, { column: name })).levels;
  if (levels.length > MOST_VALUES) throw new Error(`The column ${name} has too many values to choose from.`);
  return levels.map((level) => [level, AS_SENT[column.type](level)]);
}

export class SubsetChooser {
  isChanged = false;
  /** A column's name to its values, each with whether it is kept. */
  #columns = new Map();
  #boxes = el("div");

  constructor(dataset) {
    this.dataset = dataset;
    const adder = select("", [["", "Narrow by a column…"], ...groupColumns(dataset).map(({ name }) => name)]);
    adder.onchange = reporting(async () => {
      const name = adder.value;
      adder.value = "";
      if (name && !this.#columns.has(name)) await this.#add(name, () => true);
    });
    this.element =
      dataset.cell_columns.length > 0 && el("div", field(LABELS["subset.where"], adder), this.#boxes);
  }

  get where() {
    const kept = (values) => values.filter(({ isKept }) => isKept).map(({ value }) => value);
    return Object.fromEntries([...this.#columns].map(([name, values]) => [name, kept(values)]));
  }

  /** Show what the service keeps by itself, such as the spots on the tissue, so that a choice adds to it. */
  startFrom(where) {
    if (this.isChanged || typeof where !== "object") return;
    for (const [name, kept] of Object.entries(where)) {
      if (!this.#columns.has(name))
        reporting(() => this.#add(name, (value) => kept.map(String).includes(String(value))))();
    }
  }

  async #add(name, isKept) {
    const values = await valuesOf(this.dataset, name);
    this.#columns.set(
      name,
      values.map(([text, value]) => ({ text, value, isKept: isKept(value) })),
    );
    this.#show();
  }

  #show() {
    const change = (act) => () => {
      act();
      this.isChanged = true;
      this.#show();
      this.#boxes.dispatchEvent(new Event("change", { bubbles: true }));
    };
    const groups = [...this.#columns].map(([name, values]) => {
      const action = (text, act) => button(text, change(act), ".link", { ariaLabel: `${text}: ${name}` });
      const box = (each) =>
        checkbox(each.text, {
          checked: each.isKept,
          onchange: change(() => (each.isKept = !each.isKept)),
          dataset: { key: `${name} ${each.text}` },
        });
      const actions = el(
        "div.row",
        action("Untick all", () => values.forEach((each) => (each.isKept = false))),
        action("Do not narrow", () => this.#columns.delete(name)),
      );
      return el("fieldset.checks", el("legend", name), values.map(box), actions);
    });
    fill(this.#boxes, groups);
  }
}
