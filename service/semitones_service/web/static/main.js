// Shows the screen that the address asks for.

import * as address from "./address.js";
import * as api from "./api.js";
import { showDataset } from "./dataset/dataset.js";
import { showJob } from "./explore/job.js";
import { showHome } from "./home/home.js";
import { forgetKey, hasKey } from "./key.js";
import { button, el, fill } from "./ui/dom.js";
import { land } from "./ui/focus.js";
import { problem } from "./ui/messages.js";
import { datasetName } from "./ui/words.js";

const [main, trail, account, lost] = ["main", "#trail", "#account", "#lost"].map((part) =>
  document.querySelector(part),
);
let shown = null;

async function route() {
  const view = address.current();
  // Staying keeps the map as it is, which matters with many cells.
  if (view.job && (await shown?.explorer?.show(view))) return;
  await showAnew();
}

async function showAnew() {
  const isFirst = !shown;
  shown?.leaving.abort();
  for (const box of document.querySelectorAll("dialog")) box.close();
  const leaving = new AbortController();
  // A screen that was left fills only elements that are gone.
  const screen = { leaving, signal: leaving.signal, root: el("div.screen"), reload: showAnew };
  shown = screen;
  fill(main, screen.root);
  if (!isFirst) land(main);
  fill(trail);
  document.title = "SEMITONES";
  try {
    await open(screen, address.current());
  } catch (error) {
    const ways = el("div.row", button("Try again", showAnew), el("a", { href: "#" }, "All datasets"));
    fill(screen.root, el("div.card.alone", el("h1", "This cannot be shown"), problem(error.message), ways));
  }
}

async function open(screen, view) {
  const { signal } = screen;
  const job = view.job && (await api.get(api.jobPath(view.job), {}, { signal }));
  const id = job ? job.dataset : view.dataset;
  if (!id) return showHome(screen);
  screen.dataset = await api.get(api.datasetPath(id), {}, { signal });
  address.note({ dataset: id });
  const name = datasetName(screen.dataset);
  document.title = `${name} · SEMITONES`;
  fill(trail, el("a", { href: address.href({ dataset: id }) }, name));
  await (job ? showJob(screen, job) : showDataset(screen));
}

addEventListener("hashchange", route);
api.connection.addEventListener("lost", () => (lost.hidden = false));
api.connection.addEventListener("answered", () => {
  lost.hidden = true;
  if (hasKey() && !account.hasChildNodes()) fill(account, button("Forget key", forgetKey, ".link"));
});
// A file dropped beside the target must not replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
route();
