// The controls above the map.

import * as address from "../address.js";
import { el, fill } from "../ui/dom.js";
import { checkbox, optionGroup, options } from "../ui/forms.js";
import { featureSearch } from "./search.js";
import { colourBy, colourKey } from "./view.js";

export class Toolbar {
  #place = el("select", { name: "embedding" });
  #colour = el("select", { name: "colour" });
  #pins = checkbox("Pins", {
    onchange: ({ target }) => address.change({ pins: target.checked ? null : "none" }),
  });

  constructor(job, study, onFeature) {
    this.#place.onchange = () => address.change({ embedding: this.#place.value, viewpoint: null });
    this.#colour.onchange = () => colourBy(JSON.parse(this.#colour.value));
    this.element = el(
      "div.toolbar",
      featureSearch(job, onFeature),
      el("label", el("span", "Colour"), this.#colour),
      el("label", el("span", "Map"), this.#place),
      !study.hasNoPins && this.#pins,
    );
  }

  show(view, places, place, { groups, chosen }) {
    const choices = (paints) => paints.map(({ part, text }) => [colourKey(part), text]);
    fill(
      this.#colour,
      Object.entries(groups).map(([label, paints]) => optionGroup(label, choices(paints))),
    );
    this.#colour.value = colourKey(chosen.part);
    fill(this.#place, options(places)).value = place;
    this.#pins.control.checked = view.pins !== "none";
  }
}
