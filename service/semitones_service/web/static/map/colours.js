// The cells' colours. The service chooses them, for its plots too.

import * as api from "../api.js";
import { brief } from "../ui/words.js";

export async function loadColouring(job, query) {
  const colouring = await api.get(`${api.jobPath(job.id)}/colours`, query);
  return { ...colouring, query, shades: api.unpacked(colouring.shades, Uint16Array) };
}

/** What a cell's colour stands for. */
export function describe({ shades, palette, missing, groups, scale }, cell) {
  const step = shades[cell] - 1;
  if (!groups && !scale) return null;
  if (step < 0) return missing;
  if (groups) return groups[step];
  const share = step / (palette.length - 2);
  if (share === 0 || share === 1) return share ? scale.high_text : scale.low_text;
  const [value, span] = [scale.low + share * (scale.high - scale.low), scale.high - scale.low];
  return `about ${span < 100 ? value.toFixed(Math.min(2 - Math.floor(Math.log10(span)), 20)) : brief(value)}`;
}

/** Three bytes for each cell, and `cells` in the order in which to draw them. */
export function paintOf({ palette, shades, layers }, cells) {
  const bytes = Uint8Array.from(
    palette.flatMap((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16))),
  );
  const colours = new Uint8Array(3 * shades.length);
  const starts = new Uint32Array(Math.max(...layers) + 2);
  for (let i = 0; i < cells.length; i++) {
    const shade = shades[cells[i]];
    starts[layers[shade] + 1]++;
    for (let k = 0; k < 3; k++) colours[3 * cells[i] + k] = bytes[3 * shade + k];
  }
  for (let layer = 1; layer < starts.length; layer++) starts[layer] += starts[layer - 1];
  const order = new Uint32Array(cells.length);
  for (let i = 0; i < cells.length; i++) order[starts[layers[shades[cells[i]]]]++] = cells[i];
  return [colours, order];
}
