// The map: the cells, their pins, a tooltip and a legend.

import * as address from "../address.js";
import { button, el, fill } from "../ui/dom.js";
import { keepingFocus } from "../ui/focus.js";
import { describe, paintOf } from "./colours.js";
import { lasso } from "./lasso.js";
import { legend } from "./legend.js";
import { Pins, put } from "./pins.js";
import { Scatter } from "./scatter.js";

/** A press that moves farther is a drag, not a click. */
const CLICK_PIXELS = 4;
const STEP_PIXELS = 20;
const ZOOM_STEP = 1.4;
const NAME_DELAY_MILLISECONDS = 120;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };
const KEYS = "Arrows move, + and − zoom, Shift and arrows turn a 3-D map. Enter takes the cell at the cross.";

export class CellMap {
  status = el("div.status");
  #canvas = el("canvas", { role: "application", tabIndex: 0, ariaLabel: `Map of the cells. ${KEYS}` });
  #ring = el("i.ring", { hidden: true });
  #tooltip = el("div.tooltip", { hidden: true, role: "status" });
  #legend = el("div.legend", { role: "group", ariaLabel: "Legend", tabIndex: 0 });
  #reset = button("Reset view", () => address.change({ viewpoint: null }), "", { hidden: true });
  #stage = el("div.stage");
  element = el("div.map", this.#stage, this.#legend);
  #pins;
  #scatter = null;
  #places = null;
  #colouring = null;
  #naming = 0;

  /** `onCell` may be missing, where cells cannot be made references. */
  constructor({ nameOf, onCell, onReference, signal }) {
    Object.assign(this, { nameOf, onCell, signal });
    this.#pins = new Pins({
      onChoose: onReference,
      onEnter: ({ cell, number, title }) =>
        this.#tell(cell, el("strong", `Reference ${number}`), el("span", title)),
      onLeave: () => this.#hover(-1),
    });
    const zoomer = (key, text, ariaLabel) =>
      button(text, () => this.#scatter?.zoom(ZOOMS[key]), "", { ariaLabel });
    const tools = el("div.map-tools", this.#reset, zoomer("+", "+", "Zoom in"), zoomer("-", "−", "Zoom out"));
    const keys = [el("i.cross"), el("small.keys", { ariaHidden: true }, KEYS)];
    fill(this.#stage, this.#canvas, keys, this.#ring, this.#pins.element, this.#tooltip, tools, this.status);
  }

  show(places, colouring, viewpoint) {
    // Made late, so that a browser without WebGL loses only the map.
    this.#scatter ??= this.#start();
    if (places !== this.#places) this.#scatter.place(places);
    if (places !== this.#places || colouring !== this.#colouring) {
      this.#scatter.paint(...paintOf(colouring, places.cells));
      fill(this.#legend, legend(colouring, places.cells));
    }
    [this.#places, this.#colouring] = [places, colouring];
    const numbers = viewpoint?.split("_").map(Number);
    const isValid = numbers?.length === 7 && numbers.every(Number.isFinite) && numbers[0] > 0;
    this.#scatter.viewpoint = isValid ? numbers : null;
    keepingFocus(this.#stage, () => (this.#reset.hidden = !isValid));
    this.#hover(-1);
  }

  mark(references, chosen, { quiet }) {
    this.#pins.show(references, chosen, this.#places.slides, { quiet });
    this.#pins.move(this.#scatter);
  }

  /** The part of the map that is in view, as a plot's parameters. */
  get framing() {
    if (!this.#scatter) return {};
    const { eye, window } = this.#scatter.framing;
    return { eye: this.#places.dimensions === 3 ? eye : null, window: this.#reset.hidden ? null : window };
  }

  async lasso() {
    if (!this.#scatter) throw new Error("There is no map to draw on yet.");
    return lasso(this.#stage, this.#scatter, this.#places.cells, this.signal);
  }

  #start() {
    const canvas = this.#canvas;
    const scatter = new Scatter(canvas, {
      signal: this.signal,
      onDraw: () => this.#pins.move(scatter),
      onRest: () => {
        address.note({ viewpoint: scatter.viewpoint.map((x) => +x.toFixed(4)).join("_") });
        this.#reset.hidden = false;
        if (canvas.matches(":focus-visible")) this.#hover(this.#cellAtCross());
      },
    });
    const cellUnder = (event) => scatter.cellAt(event.offsetX, event.offsetY);
    let pressed = null;
    canvas.addEventListener("pointerdown", (event) => (pressed = event));
    canvas.addEventListener("click", (event) => {
      const moved = Math.hypot(event.clientX - pressed?.clientX, event.clientY - pressed?.clientY);
      if (moved <= CLICK_PIXELS) this.#take(cellUnder(event));
    });
    canvas.addEventListener("pointermove", (event) => this.#hover(event.buttons ? -1 : cellUnder(event)));
    canvas.addEventListener("keydown", (event) => this.#press(event));
    for (const type of ["pointerleave", "wheel", "blur"])
      canvas.addEventListener(type, () => this.#hover(-1), { passive: true });
    // The pins lie over the canvas, and must not stop the wheel.
    this.#pins.element.addEventListener("wheel", (event) => {
      event.preventDefault();
      canvas.dispatchEvent(new WheelEvent("wheel", event));
    });
    return scatter;
  }

  #press(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS && event.shiftKey) this.#scatter.turn(...ARROWS[key]);
    else if (key in ARROWS) this.#scatter.pan(...ARROWS[key].map((sign) => sign * STEP_PIXELS));
    else if (key in ZOOMS) this.#scatter.zoom(ZOOMS[key]);
    else if (key === "Enter") this.#take(this.#cellAtCross());
    else return;
    event.preventDefault();
    this.#hover(-1);
  }

  #cellAtCross() {
    return this.#scatter.cellAt(this.#canvas.clientWidth / 2, this.#canvas.clientHeight / 2, 2 * STEP_PIXELS);
  }

  #take(cell) {
    if (cell >= 0) this.onCell?.(cell);
  }

  #hover(cell) {
    clearTimeout(this.#naming);
    this.#ring.hidden = this.#tooltip.hidden = true;
    this.#canvas.style.cursor = cell < 0 || !this.onCell ? "grab" : "pointer";
    if (cell < 0) return;
    const name = el("strong", "…");
    const value = describe(this.#colouring, cell);
    put(this.#ring, this.#scatter.pixelOf(cell));
    const offer = this.onCell && el("small", "Click to find this cell's markers");
    this.#tell(cell, name, value && el("span", `${this.#colouring.title}: ${value}`), offer);
    // A name that cannot be fetched is no reason to interrupt.
    const fetchName = () =>
      this.nameOf(cell).then(
        (text) => fill(name, text),
        () => {},
      );
    this.#naming = setTimeout(fetchName, NAME_DELAY_MILLISECONDS);
  }

  #tell(cell, ...lines) {
    const [x, y] = this.#scatter.pixelOf(cell);
    this.#tooltip.classList.toggle("leftwards", x > this.#stage.clientWidth / 2);
    this.#tooltip.classList.toggle("upwards", y > this.#stage.clientHeight / 2);
    put(fill(this.#tooltip, lines), [x, y]);
  }
}
