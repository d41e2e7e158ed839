// A volcano plot, whose points can be chosen. The table under it is the keyboard's way to them.

import { el } from "../ui/dom.js";
import { brief, fixed } from "../ui/words.js";

const MARGIN = { left: 34, right: 10, top: 10, bottom: 32 };
const REACH_PIXELS = 12;
const NAMED = 8;
const LEAST_P = 1e-300;

/** `rows` are changes, and `choose` is given one. `colours` are those of a fall, of no change and of a rise. */
export function volcano(rows, chosen, choose, colours) {
  const canvas = el("canvas.volcano", {
    role: "img",
    ariaLabel: "Volcano plot of the changes in the table below",
  });
  const points = rows
    .filter((row) => row.p_value != null && row.log2_fold_change != null)
    .map((row) => ({ row, across: row.log2_fold_change, up: -Math.log10(Math.max(row.p_value, LEAST_P)) }))
    .sort((a, b) => b.up - a.up);
  const own = points.find(({ row }) => row.feature === chosen);
  const sizes = new ResizeObserver(() =>
    canvas.isConnected ? draw(canvas, points, [own], colours) : sizes.disconnect(),
  );
  sizes.observe(canvas);

  function pointUnder({ offsetX, offsetY }) {
    const distance = ({ x, y }) => Math.hypot(x - offsetX, y - offsetY);
    const nearest = points.reduce(
      (best, point) => (distance(point) < distance(best) ? point : best),
      points[0],
    );
    return nearest && distance(nearest) < REACH_PIXELS ? nearest : null;
  }
  let hovered = null;
  canvas.onpointermove = (event) => {
    const point = pointUnder(event);
    if (point !== hovered) draw(canvas, points, [point, own], colours);
    hovered = point;
    canvas.style.cursor = point ? "pointer" : "";
  };
  canvas.onclick = (event) => pointUnder(event) && choose(pointUnder(event).row);
  return canvas;
}

function draw(canvas, points, ringed, [fall, still, rise]) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  const { color: ink, fontFamily } = getComputedStyle(canvas);
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: `11px ${fontFamily}`, textAlign: "center", textBaseline: "middle" });
  const [reach, top] = [(point) => Math.abs(point.across), (point) => point.up].map((of) =>
    Math.ceil(points.reduce((most, point) => Math.max(most, 1.05 * of(point)), 1)),
  );
  const xOf = (across) => MARGIN.left + ((across / reach + 1) / 2) * (width - MARGIN.left - MARGIN.right);
  const yOf = (up) => MARGIN.top + (1 - up / top) * (height - MARGIN.top - MARGIN.bottom);
  const circle = ({ x, y }, radius) => {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  };

  pen.fillStyle = still;
  pen.fillRect(xOf(-reach), yOf(0), xOf(reach) - xOf(-reach), 1);
  pen.fillRect(xOf(0), yOf(top), 1, yOf(0) - yOf(top));
  for (const point of points.toReversed()) {
    Object.assign(point, { x: xOf(point.across), y: yOf(point.up) });
    pen.fillStyle = point.row.significant ? (point.across < 0 ? fall : rise) : still;
    circle(point, point.row.significant ? 2.2 : 1.6);
    pen.fill();
  }

  pen.fillStyle = pen.strokeStyle = ink;
  for (const tick of [-reach, 0, reach]) pen.fillText(fixed(tick, 0), xOf(tick), yOf(0) + 10);
  for (const tick of [0, top]) pen.fillText(brief(tick), MARGIN.left - 12, yOf(tick));
  pen.fillText("log₂ fold change", xOf(0), height - 7);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText("−log₁₀ p", -yOf(top / 2), 10);
  pen.restore();

  const taken = [];
  for (const point of [
    ...ringed.filter(Boolean),
    ...points.slice(0, NAMED).filter(({ row }) => row.significant),
  ]) {
    const half = pen.measureText(point.row.feature_name).width / 2;
    const [x, y] = [point.x + (point.across < 0 ? 1 : -1) * (half + 7), point.y];
    if (ringed.includes(point)) {
      circle(point, 5);
      pen.stroke();
    }
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 12))
      continue;
    taken.push({ x, y, half });
    pen.save();
    Object.assign(pen, { strokeStyle: "white", lineWidth: 3 }).strokeText(point.row.feature_name, x, y);
    pen.restore();
    pen.fillText(point.row.feature_name, x, y);
  }
}
