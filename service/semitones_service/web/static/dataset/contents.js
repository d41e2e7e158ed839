// What a dataset holds.

import * as api from "../api.js";
import { confirmRemoval } from "../ui/dialogs.js";
import { button, el } from "../ui/dom.js";
import { CHOICES } from "../ui/labels.js";
import { count, counted } from "../ui/words.js";

export function contents({ dataset, reload }) {
  const term = (title, chips, otherwise) => [el("dt", title), el("dd", chips.length ? chips : otherwise)];
  const chip = (name, about, ...rest) => el("span.chip", el("b", name), about, rest);

  function remover(kind, name) {
    const remove = () => api.remove(`${api.datasetPath(dataset.id)}/cells`, { [kind]: name }).then(reload);
    const ask = () =>
      confirmRemoval(
        "Remove",
        `the ${kind} ${name}`,
        "Finished analyses keep their results. This cannot be undone.",
        remove,
      );
    return button("×", ask, "", { ariaLabel: `Remove the ${kind} ${name}` });
  }
  const matrices = dataset.matrices.map(({ name, values, n_features }) =>
    chip(name, `${CHOICES.values[values] ?? values}, ${counted(n_features, "feature")}`),
  );
  const embeddings = dataset.embeddings.map(({ name, spatial, dimensions }) =>
    chip(name, spatial ? "tissue positions" : `${dimensions}-D`, remover("embedding", name)),
  );
  const columns = dataset.cell_columns.map(({ name, type, n_levels }) =>
    chip(name, type === "numeric" ? "numbers" : counted(n_levels, "value"), remover("column", name)),
  );
  return el(
    "dl",
    term("Matrices", matrices),
    term(
      "Features",
      Object.entries(dataset.feature_types).map(([type, n]) => chip(type, count(n))),
    ),
    term("Embeddings", embeddings, "None. A map of the cells will be computed."),
    term("Cell columns", columns, "None"),
  );
}
