// What the colours mean.

import { dot, el } from "../ui/dom.js";
import { count } from "../ui/words.js";

export function legend({ title, scale, groups, missing, palette, shades }, cells) {
  if (!scale && !groups)
    return el("span.hint", "Numbered pins are references. Drag to move, and scroll to zoom.");
  const sizes = new Uint32Array(palette.length);
  for (let i = 0; i < cells.length; i++) sizes[shades[cells[i]]]++;
  const entry = (name, shade) =>
    sizes[shade] > 0 && el("span.group", dot(palette[shade]), name, el("small", count(sizes[shade])));
  const ramp =
    scale && el("i.ramp", { style: { background: `linear-gradient(to right, ${palette.slice(1)})` } });
  return [
    el("strong", title),
    scale
      ? [el("span", scale.low_text, ramp, scale.high_text), el("span.hint", scale.unit)]
      : groups.map((name, i) => entry(name, i + 1)),
    entry(missing, 0),
  ];
}
