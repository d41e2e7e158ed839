// Starting a contrast. The form lies over the panel, so that the map stays free for the lasso.

import * as api from "../api.js";
import { shownReferences } from "../explore/references.js";
import { heading } from "../explore/table.js";
import { start } from "../settings/planned-form.js";
import { groupColumns, valuesOf } from "../settings/subset.js";
import { reporting } from "../ui/dialogs.js";
import { button, el, fill } from "../ui/dom.js";
import { checkbox, field, form, optionGroup, options } from "../ui/forms.js";
import { LABELS } from "../ui/labels.js";
import { counted } from "../ui/words.js";

const DRAWN = "drawn";

export function askToContrast(context) {
  const { job, cover, reference } = context;
  const base = { kind: "contrast", from: job.id };
  const [a, b] = [sideChooser(context, "a", reference), sideChooser(context, "b")];
  const submit = async () => start({ ...base, a: await a.side(), b: await b.side() });
  cover(
    heading("Contrast", () => cover()),
    el(
      "p.hint",
      "What tells two sets of cells apart. A side is a population, groups of a column, or cells that you draw around.",
    ),
    form(submit, a.element, b.element, el("button.primary", "Contrast A with B")),
    el("h3", "Or for all populations at once"),
    el(
      "p",
      button(
        "Contrast each with the one it lies in",
        reporting(() => start(base)),
      ),
    ),
  )
    .querySelector("select")
    .focus();
}

function sideChooser(context, name, first) {
  const { dataset, map } = context;
  const key = (part) => JSON.stringify(part);
  const chooser = el(
    "select",
    { name, required: true },
    options([
      ["", "Choose…"],
      [key({ [DRAWN]: true }), "Cells that I draw around"],
    ]),
    optionGroup(
      "Populations",
      shownReferences(context).map((each) => [key({ reference: each.name }), `${each.number} ${each.title}`]),
    ),
    optionGroup(
      "Groups of a column",
      groupColumns(dataset).map((each) => [key({ column: each.name }), each.name]),
    ),
  );
  if (first) chooser.value = key({ reference: first.name });
  const detail = el("div");
  let [boxes, drawn] = [[], []];

  const tally = el("span", { role: "status" });
  const drawer = button(
    "Draw on the map",
    reporting(async () => {
      drawn = (await map.lasso()) ?? drawn;
      fill(tally, counted(drawn.length, "cell"));
      drawer.focus();
    }),
    "",
    { ariaLabel: `Draw on the map: ${LABELS[name]}` },
  );

  chooser.onchange = reporting(async () => {
    const choice = JSON.parse(chooser.value || "{}");
    fill(detail, choice[DRAWN] && el("p.row", drawer, tally));
    if (choice.column == null) return;
    boxes = (await valuesOf(dataset, choice.column)).map(([text, value]) => [checkbox(text), value]);
    fill(
      detail,
      el(
        "fieldset.checks",
        el("legend", `${LABELS[name]}: ${choice.column}`),
        boxes.map(([box]) => box),
      ),
    );
  });

  async function side() {
    const choice = JSON.parse(chooser.value);
    if (choice.reference != null) return choice;
    const ticked = boxes.filter(([box]) => box.control.checked).map(([, value]) => value);
    if (!(choice[DRAWN] ? drawn : ticked).length) {
      throw new Error(
        `${LABELS[name]} has no cells yet. ${choice[DRAWN] ? "Draw around some." : "Tick a group."}`,
      );
    }
    return choice[DRAWN] ? { cells: await namesOf(dataset, drawn) } : { where: { [choice.column]: ticked } };
  }
  return { element: [field(LABELS[name], chooser), detail], side };
}

/** `cells` are positions in the dataset, in their order. */
async function namesOf(dataset, cells) {
  const query = { columns: "cell", offset: cells[0], limit: cells.at(-1) - cells[0] + 1 };
  const { rows } = await api.get(`${api.datasetPath(dataset.id)}/cells`, query);
  return Array.from(cells, (cell) => rows[cell - cells[0]].cell);
}
