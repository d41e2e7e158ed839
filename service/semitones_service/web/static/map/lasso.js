// Drawing around cells.

import { button, el } from "../ui/dom.js";

/** The cells that the person draws around, over `stage`; or null if they give up. */
export function lasso(stage, scatter, cells, signal) {
  const { clientWidth: width, clientHeight: height } = stage;
  const canvas = el("canvas", { width, height });
  const pen = Object.assign(canvas.getContext("2d"), {
    strokeStyle: "#1f5fbf",
    fillStyle: "#1f5fbf22",
    lineWidth: 2,
  });
  let corners = null;

  function trace() {
    pen.clearRect(0, 0, width, height);
    pen.beginPath();
    for (const corner of corners) pen.lineTo(...corner);
    pen.fill();
  }
  // Looking each cell up in a picture of the shape takes the same time for any outline.
  function inside() {
    trace();
    const { data } = pen.getImageData(0, 0, width, height);
    return cells.filter((cell) => {
      const [x, y] = scatter.pixelOf(cell).map(Math.floor);
      return x >= 0 && x < width && data[4 * (y * width + x) + 3] > 0;
    });
  }

  return new Promise((resolve) => {
    const end = (found) => {
      layer.remove();
      resolve(found?.sort());
    };
    const takeView = button("Take the cells in view", () => {
      corners = [
        [0, 0],
        [width, 0],
        [width, height],
        [0, height],
      ];
      end(inside());
    });
    const help = el(
      "div.lasso-help",
      el("span", "Draw, or"),
      takeView,
      button("Cancel", () => end(null)),
    );
    const layer = stage.parentElement.appendChild(
      el("div.lasso", { onkeydown: ({ key }) => key === "Escape" && end(null) }, canvas, help),
    );
    signal.addEventListener("abort", () => end(null));
    takeView.focus();
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      corners = [[event.offsetX, event.offsetY]];
    };
    canvas.onpointermove = ({ offsetX, offsetY }) => {
      if (!corners) return;
      corners.push([offsetX, offsetY]);
      trace();
      pen.stroke();
    };
    canvas.onpointerup = () => corners && end(inside());
  });
}
