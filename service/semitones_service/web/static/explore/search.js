// Finding a feature by its name or id. Only an exact match opens by itself; others are listed.

import * as api from "../api.js";
import { reporting } from "../ui/dialogs.js";
import { el, fill } from "../ui/dom.js";
import { nounOf } from "../ui/words.js";

const SUGGESTIONS = 12;

export const search = (job, texts, similar = 0) =>
  api.ask(`${api.jobPath(job.id)}/search`, { texts, similar });

export function featureSearch(job, choose) {
  const noun = nounOf(job);
  const label = `Search for a ${noun}`;
  const list = el("ul", { id: "suggestions", role: "listbox", ariaLabel: "Suggestions" });
  const remark = el("p", { role: "status" });
  const popup = el(
    "div.suggestions",
    { hidden: true, onmousedown: (event) => event.preventDefault() },
    remark,
    list,
  );
  const input = el("input", {
    type: "search",
    role: "combobox",
    placeholder: label,
    ariaLabel: label,
    autocomplete: "off",
    ariaExpanded: false,
  });
  input.setAttribute("aria-controls", list.id);
  let [listed, active, turn] = [[], -1, 0];

  function show(features, text = "") {
    listed = features;
    const item = ({ feature, feature_name: name }, i) =>
      el(
        "li",
        { id: `suggestion-${i}`, role: "option", onclick: () => open(feature) },
        name,
        feature !== name && el("small", feature),
      );
    fill(list, features.map(item)).hidden = !features.length;
    fill(remark, text);
    popup.hidden = !features.length && !text;
    input.ariaExpanded = features.length > 0;
    highlight(-1);
  }

  function highlight(position) {
    active = position;
    [...list.children].forEach((item, i) => (item.ariaSelected = i === active));
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function close() {
    turn++;
    show([]);
  }

  function open(feature) {
    input.value = "";
    close();
    choose(feature);
  }

  const look = reporting(async ({ isFinal }) => {
    const [own, text] = [++turn, input.value.trim()];
    if (!text) return close();
    const [{ exact, similar }] = await search(job, [text], SUGGESTIONS);
    if (own !== turn) return;
    if (isFinal && exact.length === 1) return open(exact[0].feature);
    const none = `No ${noun} is called ${text}.${similar.length ? " These have it in their names:" : ""}`;
    const verdict = exact.length ? `Several ${noun}s are called ${text}:` : none;
    show([...exact, ...similar], isFinal || !(exact.length + similar.length) ? verdict : "");
  });

  input.oninput = () => {
    highlight(-1);
    look({ isFinal: false });
  };
  input.onblur = close;
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    if (!step || !listed.length) return;
    event.preventDefault();
    highlight(((step < 0 ? Math.max(active, 0) : active) + step + listed.length) % listed.length);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    if (active < 0) look({ isFinal: true });
    else open(listed[active].feature);
  };
  return el("form", { role: "search", onsubmit }, input, popup);
}
