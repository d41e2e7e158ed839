// The parts of the address that an analysis's screen follows, and the steps between views.
//
//   job, reference, feature   what is open
//   direction, level          which rows of it
//   paint                     one of the study's own colourings; or else
//   column, annotation        what the cells are coloured by
//   embedding, viewpoint      the map, and the part of it in view
//   repeats, pins             which references are listed, and whether they are marked

import * as address from "../address.js";

const COLOUR_PARTS = { paint: null, column: null, annotation: null };

/** Go to the view coloured by one of `paint`, `column` and `annotation`, or by the study's default. */
export const colourBy = (choice, others) => address.change({ ...COLOUR_PARTS, ...choice, ...others });

/** The part of a view that sets its colours, as text. */
export function colourKey(view) {
  const part = Object.keys(COLOUR_PARTS).find((name) => view[name] != null);
  return JSON.stringify(part ? { [part]: view[part] } : {});
}

export const openReference = (reference, others) =>
  colourBy({}, { reference, feature: null, direction: null, ...others });

export const openFeature = (feature, others) => colourBy({}, { feature, ...others });
