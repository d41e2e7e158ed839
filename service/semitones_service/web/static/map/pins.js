// What is written on the map: a pin for each reference, and the names of slides.

import { button, el, fill } from "../ui/dom.js";

const PIN_PIXELS = 26;
const MOST_NUMBERED = 120;

export class Pins {
  element = el("div.pins");
  #pins = [];
  #slides = [];

  constructor({ onChoose, onEnter, onLeave }) {
    Object.assign(this, { onChoose, onEnter, onLeave });
  }

  /** `quiet` pins are small, so that they hide little of the colours. */
  show(references, chosen, slides, { quiet }) {
    this.element.classList.toggle("quiet", quiet || references.length > MOST_NUMBERED);
    this.#pins = references.map((reference) => {
      // The list beside the map is the keyboard's way to a reference.
      const properties = {
        tabIndex: -1,
        ariaLabel: `Reference ${reference.number}`,
        ariaPressed: reference === chosen,
      };
      const pin = button(String(reference.number), () => this.onChoose(reference), ".pin", properties);
      pin.onpointerenter = () => this.onEnter(reference);
      pin.onpointerleave = this.onLeave;
      return [pin, reference.cell];
    });
    this.#slides = slides.map(({ name, x, y }) => [el("span.slide", name), [x, y, 0]]);
    fill(
      this.element,
      [...this.#slides, ...this.#pins].map(([element]) => element),
    );
  }

  move(scatter) {
    for (const [element, point] of this.#slides) put(element, scatter.pixelAt(point));
    // A number that would cover an earlier one shrinks to a dot, until zooming makes room.
    const numbered = [];
    for (const [pin, cell] of this.#pins) {
      const [x, y] = put(pin, scatter.pixelOf(cell));
      const crowded = numbered.some((other) => Math.hypot(x - other[0], y - other[1]) < PIN_PIXELS);
      pin.classList.toggle("crowded", crowded);
      if (!crowded) numbered.push([x, y]);
    }
  }
}

export function put(element, [x, y]) {
  element.hidden = Number.isNaN(x);
  element.style.translate = `${x}px ${y}px`;
  return [x, y];
}
