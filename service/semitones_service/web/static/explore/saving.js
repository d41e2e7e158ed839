// Saving what the API gives as a file. A plain link could not send the key.

import * as api from "../api.js";
import { button, el, fill } from "../ui/dom.js";
import { problem } from "../ui/messages.js";
import { datasetName } from "../ui/words.js";

const FORMATS = { parquet: "Parquet", h5ad: "h5ad" };
const LONGEST_PART = 60;

export const objectUrl = async (path, query) =>
  URL.createObjectURL(await (await api.send(path, query)).blob());

export async function save(dataset, name, format, path, query) {
  const stem = datasetName(dataset).replace(/(\.[a-z][a-z\d]{1,6})+$/i, "");
  const parts = [stem, name].map((part) => part.replace(/[^\p{L}\p{N}+_.]+/gu, "-").slice(0, LONGEST_PART));
  const href = await objectUrl(path, query);
  el("a", { href, download: `${parts.join("-")}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A row with a button for each of `formats`. A route with one format is not told it. */
export function offer(dataset, { name, about, formats, path, query, isFixed }) {
  const fault = el("div.fault");
  const buttons = formats.map((format) => {
    const text = FORMATS[format] ?? format.toUpperCase();
    const element = button(text, async () => {
      if (element.ariaBusy) return;
      element.ariaBusy = true;
      fill(fault);
      await save(dataset, name, format, path, isFixed ? query : { ...query, format }).catch((error) =>
        fill(fault, problem(error.message)),
      );
      element.ariaBusy = null;
    });
    element.ariaLabel = `${name} as ${text}`;
    return element;
  });
  return el("div.offer", el("div", el("strong", name), el("small", about)), el("span.row", buttons), fault);
}
