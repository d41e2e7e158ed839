// Where the cells are drawn: on one of the dataset's embeddings, or on a computed layout.

import * as api from "../api.js";
import { succeeded } from "../ui/progress.js";

/** Stands for the layout among the embeddings' names. An h5ad's names hold no slash. */
const LAYOUT = "/layout";

/** `[value, text]` pairs, with the service's default first. */
export function placeChoices(dataset, maps) {
  const isTissue = (name) => dataset.embeddings.some((each) => each.name === name && each.spatial);
  const many = dataset.embeddings.filter(
    ({ name, dimensions }) => dimensions > 1 && !maps.embeddings.includes(name),
  );
  return [
    ...maps.embeddings.map((name) => [name, isTissue(name) ? `Tissue (${name})` : name]),
    [LAYOUT, "Computed"],
    ...many.map(({ name }) => [name, `${name} (first 3)`]),
  ];
}

/** A missing layout is computed, which shows in `status`. `query` names the places to the API. */
export async function loadPlaces(job, maps, name, status, signal) {
  if (name === LAYOUT)
    maps.layout ??= (
      await succeeded(await api.startJob(maps.layout_request), status, "Drawing the map", signal)
    ).id;
  const query = name === LAYOUT ? { layout: maps.layout } : { embedding: name };
  const { positions, dimensions, spatial, slides } = await api.get(`${api.jobPath(job.id)}/map`, query);
  const { solid, cells, reach } = inSpace(api.unpacked(positions, Float32Array), dimensions);
  const extent = reach.map((half) => (dimensions === 3 ? 1.15 : Math.max(2 * half, 0.01)));
  const spacing = 0.9 * Math.sqrt((extent[0] * extent[1]) / cells.length);
  return { query, positions: solid, cells: shuffled(cells), dimensions, spatial, slides, extent, spacing };
}

/** Three numbers for each cell, the cells that have a place, and how far they reach along x and y. */
function inSpace(positions, dimensions) {
  const n = positions.length / dimensions;
  const [solid, cells] = [new Float32Array(3 * n), new Uint32Array(n)];
  let [placed, across, up] = [0, 0, 0];
  for (let cell = 0; cell < n; cell++) {
    for (let k = 0; k < dimensions; k++) solid[3 * cell + k] = positions[dimensions * cell + k];
    if (Number.isNaN(solid[3 * cell])) continue;
    cells[placed++] = cell;
    across = Math.max(across, solid[3 * cell]);
    up = Math.max(up, solid[3 * cell + 1]);
  }
  return { solid, cells: cells.subarray(0, placed), reach: [across, up] };
}

/** Dealt like cards, so that the last sample of a file does not hide the others. */
function shuffled(cells, hands = 127) {
  const dealt = new Uint32Array(cells.length);
  let next = 0;
  for (let hand = 0; hand < hands; hand++) {
    for (let i = hand; i < cells.length; i += hands) dealt[next++] = cells[i];
  }
  return dealt;
}
