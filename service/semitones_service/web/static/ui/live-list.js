// A list of datasets or jobs that stays true while some of them are unfinished.

import * as api from "../api.js";
import { reporting } from "./dialogs.js";

const REFRESH_MILLISECONDS = 1000;

/** Calls `show` with the items, and again whenever they differ. Returns the function that looks at once. */
export async function liveList(path, query, signal, show) {
  let [timer, shown] = [0, ""];
  async function refresh() {
    const items = await api.list(path, query, { signal });
    const state = JSON.stringify(items.map(({ id, name, status }) => [id, name, status]));
    if (state !== shown) show(items);
    shown = state;
    clearTimeout(timer);
    if (items.some(api.isUnfinished)) timer = setTimeout(reporting(refresh), REFRESH_MILLISECONDS);
  }
  await refresh();
  return refresh;
}
