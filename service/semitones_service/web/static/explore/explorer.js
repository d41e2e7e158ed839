// Exploring an analysis: a list, the map and a panel. Controls only change the address; `show` makes
// the screen follow it. What the list and the panel hold is up to the study of the job's kind.

import * as address from "../address.js";
import * as api from "../api.js";
import { loadColouring } from "../map/colours.js";
import { CellMap } from "../map/map.js";
import { loadPlaces, placeChoices } from "../map/places.js";
import { studyOf } from "../studies/registry.js";
import { reporting } from "../ui/dialogs.js";
import { el, fill, tab } from "../ui/dom.js";
import { keepingFocus } from "../ui/focus.js";
import { problem } from "../ui/messages.js";
import { succeeded } from "../ui/progress.js";
import { nounOf } from "../ui/words.js";
import { analysisBar } from "./bar.js";
import { Memory } from "./memory.js";
import { paintsOf } from "./paints.js";
import { loadReferences, loadTables, pinsOf, shownReferences } from "./references.js";
import { Toolbar } from "./toolbar.js";
import { openFeature, openReference } from "./view.js";

export class Explorer {
  #bar = el("div.analysis-bar");
  #list = el("aside.list", { ariaLabel: "List" });
  #panel = el("div.panel");
  #cover = el("div.cover");
  #switch = el("div.tabs.switch");
  #grid = el("div.explorer");
  #memory = new Memory();
  #context = null;
  #subject = null;
  #turn = 0;

  constructor({ root, dataset, signal }, job) {
    Object.assign(this, { dataset, job, signal, study: studyOf(job) });
    this.map = new CellMap({
      signal,
      nameOf: (cell) => this.#nameOf(cell),
      onCell: this.study.addsReferences && reporting((cell) => this.#addReference(cell)),
      onReference: ({ name }) => openReference(name),
    });
    this.toolbar = new Toolbar(job, this.study, (feature) => openFeature(feature, this.study.onSearch));
    this.#grid.classList.toggle("peaks", nounOf(job) === "peak");
    const details = el("aside.details", { ariaLabel: "Details" }, this.#panel, this.#cover);
    fill(
      root,
      fill(
        this.#grid,
        this.#bar,
        this.#list,
        el("section", this.toolbar.element, this.map.element),
        this.#switch,
        details,
      ),
    );
  }

  /** False if the view is of a job that needs a screen of its own. */
  async show(view) {
    const turn = ++this.#turn;
    const isStale = () => turn !== this.#turn || this.signal.aborted;
    if (view.job !== this.job.id) {
      const job = await api.get(api.jobPath(view.job)).catch(() => null);
      if (isStale()) return true;
      if (!job || cellsOf(job) !== cellsOf(this.job)) return false;
      this.job = job;
    }
    const report = (place) => (error) => isStale() || fill(place, problem(error.message));
    try {
      const context = await this.#load(view);
      if (isStale()) return true;
      this.#context = context;
      fill(
        this.#bar,
        analysisBar(context, () => this.#context),
      );
      const panel = this.#showPanel(context, isStale).catch(report(this.#panel));
      const list = this.#showList(context, isStale).catch(report(this.#list));
      // A download waits for these, so that it is of the view that was asked for.
      this.#context = Promise.all([panel, list]).then(() => context);
      await this.#showMap(context, isStale).catch(report(this.map.status));
    } catch (error) {
      report(this.#panel)(error);
    }
    return true;
  }

  /** All that a study needs to know. `shown` gathers what it showed, for downloads. */
  async #load(view) {
    const { dataset, job, study, map, signal } = this;
    const keep = (name, key, load) => this.#memory.keep(name, [job.id, key], load);
    const tables = await keep("tables", "", () => loadTables(job));
    const [references, annotations] = await Promise.all([
      keep("references", "", () => loadReferences(job, tables)),
      keep("annotations", "", () =>
        api.list("jobs", { dataset: dataset.id, kind: "annotation", status: "succeeded" }),
      ),
    ]);
    const reference = references.find(({ name }) => name === view.reference);
    const cover = (...parts) => this.#coverPanel(parts);
    const renew = () => this.#renew();
    return {
      dataset,
      job,
      study,
      map,
      signal,
      view,
      tables,
      references,
      reference,
      annotations,
      keep,
      cover,
      renew,
      shown: {},
    };
  }

  /** After names or annotations have changed. */
  async #renew() {
    this.job = await api.get(api.jobPath(this.job.id));
    this.#memory.forget("references", "annotations", "colouring");
    await this.show(address.current());
  }

  async #showList(context, isStale) {
    // While the map is coloured by population, the list is its legend too.
    const { references, palette } = isOfPopulations(context) ? await colouringOf(context) : {};
    const populationColours = new Map(references?.map((name, i) => [name, palette[i + 1]]));
    const parts = await this.study.list({ ...context, populationColours });
    if (isStale()) return;
    refill(this.#list, parts, true);
    this.#list.querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  }

  async #showPanel(context, isStale) {
    const { parts, ...shown } = await this.study.panel(context);
    if (isStale()) return;
    Object.assign(context.shown, shown);
    const { reference, module, direction, level, feature } = context.view;
    const subject = JSON.stringify([reference, module, direction, level, reference ?? module ?? feature]);
    // Choosing a marker must not scroll its own table back to the top.
    refill(this.#panel, parts, subject === this.#subject);
    this.#panel.querySelector("tr.chosen")?.scrollIntoView({ block: "nearest" });
    if (subject !== this.#subject)
      this.#switchTo((reference ?? module ?? feature) == null && !this.study.isDerived ? "list" : "details");
    this.#subject = subject;
  }

  async #showMap(context, isStale) {
    const { dataset, job, view, map, reference } = context;
    map.status.querySelector(".problem")?.remove();
    const loading = colouringOf(context);
    const maps = await this.#memory.keep("maps", "", () => api.get(`${api.jobPath(job.id)}/maps`));
    const choices = placeChoices(dataset, maps);
    const place = view.embedding ?? choices[0][0];
    if (!isStale()) this.toolbar.show(view, choices, place, paintsOf(context));
    const [places, colouring] = await Promise.all([
      this.#memory.keep("places", place, () => loadPlaces(job, maps, place, map.status, this.signal)),
      loading,
    ]);
    if (isStale()) return;
    Object.assign(context.shown, { places, colouring });
    map.show(places, colouring, address.current().viewpoint);
    map.mark(pinsOf(context) === "none" ? [] : shownReferences(context), reference, {
      quiet: Boolean(colouring.title) && !isOfPopulations(context),
    });
  }

  /** A narrow screen has room for the list or the panel under the map, not for both. */
  #switchTo(side) {
    const sides = { list: this.study.listTitle ?? "Populations", details: "Details" };
    fill(
      this.#switch,
      Object.entries(sides).map(([name, text]) => tab(text, name === side, () => this.#switchTo(name))),
    );
    keepingFocus(this.#grid, () => (this.#grid.dataset.side = side));
  }

  #coverPanel(parts) {
    fill(this.#cover, parts);
    this.#switchTo("details");
    return this.#cover;
  }

  async #nameOf(cell) {
    const load = () =>
      api.get(`${api.datasetPath(this.dataset.id)}/cells`, { columns: "cell", offset: cell, limit: 1 });
    return (await this.#memory.keep("name", cell, load)).rows[0].cell;
  }

  async #addReference(cell) {
    const known = (await this.#context).references.find((reference) => reference.cell === cell);
    if (known) return openReference(known.name);
    if (this.#cover.hasChildNodes()) return;
    const place = this.#coverPanel(el("p.hint", "Starting"));
    try {
      const name = await this.#nameOf(cell);
      const started = await api.startJob({
        kind: this.job.kind,
        from: this.job.id,
        selection: { add: [name] },
      });
      const job = await succeeded(started, place, `Finding the markers of ${name}`, this.signal);
      openReference(name, { job: job.id });
    } finally {
      fill(place);
    }
  }
}

const isOfPopulations = (context) => paintsOf(context).chosen.part.paint === "population";

function colouringOf(context) {
  const { query } = paintsOf(context).chosen;
  return context.keep("colouring", query, () => loadColouring(context.job, query));
}

function refill(place, parts, keepsScroll) {
  const scrolled = keepsScroll ? place.querySelector(".scroll")?.scrollTop : 0;
  fill(place, parts)
    .querySelector(".scroll")
    ?.scrollTo(0, scrolled ?? 0);
}

/** Jobs that agree in this have the same screen, cells, features and map. */
function cellsOf({ kind, resolved }) {
  return (
    resolved &&
    JSON.stringify([kind, resolved.a, resolved.dataset, resolved.matrix, resolved.subset, resolved.embedding])
  );
}
