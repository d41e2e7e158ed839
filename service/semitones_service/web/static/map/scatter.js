// Cells as points in WebGL: pan and zoom in 2-D, and turn in 3-D.

import * as three from "../vendor/three/three.js";

/** While the view moves, about this many points are drawn; all of them once it rests. */
const POINTS_IN_MOTION = 40_000;
const REST_MILLISECONDS = 200;
const MARGIN_PIXELS = 30;
const TURN_RADIANS = 0.15;

const SHADERS = {
  vertexShader: `
    uniform mat4 projectionMatrix, modelViewMatrix;
    uniform float size;
    attribute vec3 position;
    attribute vec3 colour;
    varying lowp vec3 shade;
    void main() {
      shade = colour;
      gl_PointSize = size;
      gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
    }`,
  fragmentShader: `
    uniform highp float size;
    varying lowp vec3 shade;
    void main() {
      mediump float inside = (0.5 - length(gl_PointCoord - 0.5)) * size;
      if (inside < 0.0) discard;
      gl_FragColor = vec4(shade, min(inside + 0.3, 1.0));
    }`,
};

export class Scatter {
  #scene = new three.Scene();
  #camera = new three.OrthographicCamera(-1, 1, 1, -1, 0, 20);
  #toScreen = new three.Matrix4();
  #material = new three.RawShaderMaterial({
    ...SHADERS,
    uniforms: { size: { value: 1 } },
    transparent: true,
  });
  #all = new three.Points(new three.BufferGeometry(), this.#material);
  #sample = new three.Points(new three.BufferGeometry(), this.#material);
  #renderer;
  #controls;
  #places = null;
  #width = 1;
  #height = 1;
  #pixelsPerUnit = 1;
  #frame = 0;
  #resting = 0;

  /** `onDraw` follows every change of the picture, and `onRest` the end of a movement. */
  constructor(canvas, { onDraw, onRest, signal }) {
    try {
      this.#renderer = new three.WebGLRenderer({ canvas });
    } catch {
      throw new Error("The map needs WebGL 2, which this browser lacks or has switched off.");
    }
    this.onDraw = onDraw;
    this.#renderer.setClearColor(0xffffff);
    this.#renderer.sortObjects = this.#all.frustumCulled = this.#sample.frustumCulled = false;
    this.#scene.add(this.#all, this.#sample);
    const controls = (this.#controls = new three.OrbitControls(this.#camera, canvas));
    Object.assign(controls, { zoomToCursor: true, zoomSpeed: 2.5, minZoom: 0.5, maxZoom: 500 });
    controls.addEventListener("change", () => {
      this.#draw({ moving: true });
      clearTimeout(this.#resting);
      this.#resting = setTimeout(() => {
        this.#draw();
        onRest();
      }, REST_MILLISECONDS);
    });
    canvas.addEventListener("webglcontextrestored", () => this.#draw());
    const sizes = new ResizeObserver(() => this.#fit());
    sizes.observe(canvas);
    signal.addEventListener("abort", () => {
      clearTimeout(this.#resting);
      cancelAnimationFrame(this.#frame);
      this.#places = null;
      for (const part of [controls, this.#renderer]) part.dispose();
      sizes.disconnect();
    });
  }

  /** `places` is from `loadPlaces`. Nothing is drawn until `paint`. */
  place(places) {
    this.#places = places;
    const solid = places.dimensions === 3;
    this.#material.depthTest = this.#controls.enableRotate = solid;
    this.#controls.mouseButtons.LEFT = solid ? three.MOUSE.ROTATE : three.MOUSE.PAN;
    this.#controls.touches.ONE = solid ? three.TOUCH.ROTATE : three.TOUCH.PAN;
    this.#fit();
  }

  /** `colours` has three bytes a cell. `order` lists the cells to draw, the topmost last. */
  paint(colours, order) {
    const stride = Math.ceil(order.length / POINTS_IN_MOTION);
    this.#load(this.#all, colours, order);
    this.#load(
      this.#sample,
      colours,
      order.filter((_, i) => i % stride === 0),
    );
    this.#draw();
  }

  /** Seven numbers: the zoom, what is looked at, and from where. Null is the whole picture. */
  get viewpoint() {
    return [this.#camera.zoom, ...this.#controls.target, ...this.#camera.position];
  }

  set viewpoint(numbers) {
    const eye = this.#places.dimensions === 3 ? [2, 1.5, 4.3] : [0, 0, 5];
    const [zoom, ...points] = numbers ?? [1, 0, 0, 0, ...eye];
    this.#camera.zoom = zoom;
    this.#controls.target.fromArray(points);
    this.#camera.position.fromArray(points, 3);
    this.#camera.lookAt(this.#controls.target);
    this.#fit();
  }

  /** The direction of the eye, and the left, right, bottom and top of what it sees. */
  get framing() {
    const { position, zoom, right, top } = this.#camera;
    const { target } = this.#controls;
    const [x, y] = [0, 1].map((axis) => this.#screenAxis(axis).dot(target));
    return {
      eye: [...position.clone().sub(target)],
      window: [x - right / zoom, x + right / zoom, y - top / zoom, y + top / zoom],
    };
  }

  /** Look this many pixels farther right and up. */
  pan(...pixels) {
    pixels.forEach((length, axis) => {
      const step = this.#screenAxis(axis).multiplyScalar(length / this.#pixelsPerUnit / this.#camera.zoom);
      for (const point of [this.#camera.position, this.#controls.target]) point.add(step);
    });
    this.#controls.update();
  }

  zoom(factor) {
    const { minZoom, maxZoom } = this.#controls;
    this.#camera.zoom = Math.min(Math.max(this.#camera.zoom * factor, minZoom), maxZoom);
    this.#camera.updateProjectionMatrix();
    this.#controls.dispatchEvent({ type: "change" });
  }

  turn(right, up) {
    if (!this.#controls.enableRotate) return;
    this.#controls.rotateLeft(right * TURN_RADIANS);
    this.#controls.rotateUp(up * TURN_RADIANS);
  }

  /** A cell's `[x, y]` in pixels; NaN if it has no place. */
  pixelOf(cell) {
    return this.pixelAt(this.#places?.positions ?? [], 3 * cell);
  }

  pixelAt(point, start = 0) {
    return [this.#pixel(point, start, 0), this.#pixel(point, start, 1)];
  }

  /** The cell nearest to a pixel, or -1 if none is within reach. */
  cellAt(x, y, reach = 10) {
    const positions = this.#places?.positions ?? [];
    let nearest = -1;
    let least = Math.max(this.#pointPixels(), reach) ** 2;
    for (let i = 0; i < positions.length; i += 3) {
      const squared = (this.#pixel(positions, i, 0) - x) ** 2 + (this.#pixel(positions, i, 1) - y) ** 2;
      if (squared < least) [nearest, least] = [i / 3, squared];
    }
    return nearest;
  }

  #screenAxis(axis) {
    return this.#controls.target.clone().setFromMatrixColumn(this.#camera.matrix, axis);
  }

  #pixel(p, i, axis) {
    const m = this.#toScreen.elements;
    const clip = m[axis] * p[i] + m[4 + axis] * p[i + 1] + m[8 + axis] * p[i + 2] + m[12 + axis];
    return axis ? ((1 - clip) * this.#height) / 2 : ((1 + clip) * this.#width) / 2;
  }

  #load(points, colours, order) {
    const { positions } = this.#places;
    const [at, shades] = [new Float32Array(3 * order.length), new Uint8Array(3 * order.length)];
    for (let i = 0; i < order.length; i++) {
      for (let k = 0; k < 3; k++) {
        at[3 * i + k] = positions[3 * order[i] + k];
        shades[3 * i + k] = colours[3 * order[i] + k];
      }
    }
    points.geometry.dispose();
    points.geometry = new three.BufferGeometry()
      .setAttribute("position", new three.BufferAttribute(at, 3))
      .setAttribute("colour", new three.BufferAttribute(shades, 3, true));
  }

  #pointPixels() {
    const spacing = (this.#places?.spacing ?? 0) * this.#pixelsPerUnit;
    // Spots tile the tissue at any zoom; points of an embedding come apart as one zooms in.
    if (this.#places?.spatial) return Math.min(Math.max(spacing * this.#camera.zoom, 2), 60);
    return Math.min(Math.max(spacing * 0.4 + 1.3, 2) * Math.sqrt(this.#camera.zoom), 11);
  }

  #fit() {
    const { clientWidth: width, clientHeight: height } = this.#renderer.domElement;
    if (!this.#places || !width || !height) return;
    if (width !== this.#width || height !== this.#height) {
      [this.#width, this.#height] = [width, height];
      this.#renderer.setDrawingBufferSize(width, height, Math.min(devicePixelRatio, 2));
    }
    const [across, up] = this.#places.extent;
    const scale = Math.min((width - 2 * MARGIN_PIXELS) / across, (height - 2 * MARGIN_PIXELS) / up);
    const [right, top] = [width / scale / 2, height / scale / 2];
    this.#pixelsPerUnit = scale;
    Object.assign(this.#camera, { left: -right, right, top, bottom: -top }).updateProjectionMatrix();
    this.#draw();
  }

  #draw({ moving = false } = {}) {
    [this.#all.visible, this.#sample.visible] = [!moving, moving];
    cancelAnimationFrame(this.#frame);
    if (!this.#places) return;
    this.#frame = requestAnimationFrame(() => {
      this.#material.uniforms.size.value = this.#pointPixels() * this.#renderer.getPixelRatio();
      this.#renderer.render(this.#scene, this.#camera);
      this.#toScreen.multiplyMatrices(this.#camera.projectionMatrix, this.#camera.matrixWorldInverse);
      this.onDraw();
    });
  }
}
