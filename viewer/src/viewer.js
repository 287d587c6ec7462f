// What the viewer shows and where it looks. Nothing here waits for the server.
import { render } from "lit-html";
import { controls } from "./controls.js";
import { Pointer } from "./pointer.js";
import { Renderer } from "./renderer.js";
import { ALL, clamp, HEAD, inPlane } from "./volume.js";

const GAP = 2;
const HEAD_DELAY_MS = 200; // Ray casting waits for a pause, so that it never slows stepping.

export class Viewer {
  element = Object.assign(document.createElement("section"), { className: "ts-viewer", ariaLabel: "Viewer" });
  canvas = document.createElement("canvas");
  pointer = new Pointer(this);

  // These outlast a scan.
  tool = "crosshair";
  brush = 8;
  opacity = 0.6;
  switches = { outline: true, regions: true, heatmap: false, crosshair: true };
  isFull = false;

  /** The grid that slices are cut along; null while there is nothing to show. */
  frame = null;
  /** One or two dates side by side: each has a `caption`, `scan`, `labels` and `heatmap`. */
  sides = [];
  /** Shown over or in place of the slices. */
  notice = "";
  figure = null;
  tiles = [];
  size = [0, 0];

  #renderer;
  #queue = Promise.resolve();
  #arrangement = "";
  #pending = 0;
  #headTimer;
  #windows = new WeakMap();

  constructor(room) {
    this.room = room;
    this.#render();
    new ResizeObserver(([{ contentRect }]) => {
      this.size = [Math.floor(contentRect.width), Math.floor(contentRect.height)];
      this.update();
    }).observe(this.element.querySelector(".ts-stage"));
  }

  /** Resolves to why slices cannot be drawn in this browser, or to null if they can. */
  prepare() {
    return (this.obstacle ??= (async () => {
      if (!globalThis.Float16Array) return "This browser is too old for the viewer";
      this.#renderer = await Renderer.on(this.canvas);
      this.canvas.addEventListener("webglcontextlost", () => {
        this.obstacle = Promise.resolve("The browser has withdrawn WebGL 2 until the page is reloaded");
        this.room.open(this.room.openId);
      });
      return this.#renderer ? null : "This browser has no WebGL 2, or it is switched off";
    })());
  }

  /** Empties the viewer, and says why. */
  clear(notice = "", figure = null) {
    if (this.figure) URL.revokeObjectURL(this.figure);
    Object.assign(this, { frame: null, sides: [], editor: null, rulers: [], notice, figure });
    this.update();
  }

  /** Opens a scan that `detail` describes, at its key voxel. */
  async open(detail, scan, signal) {
    await this.setFrame(scan, signal);
    this.sides = [{ scan }];
    this.analysed = scan;
    this.pen = detail.pens.at(-1)?.value;
    this.layout = scan.flatAxis >= 0 ? scan.flatAxis : this.size[0] < 520 ? detail.axis : ALL;
    this.axis = scan.flatAxis >= 0 ? scan.flatAxis : detail.axis;
    this.place = detail.place ?? scan.middle;
    this.notice = "";
    this.reset();
  }

  async setFrame(frame, signal) {
    this.frame = null;
    await (this.#queue = this.#queue.then(() => this.#renderer.useFrame(frame)));
    signal.throwIfAborted();
    this.frame = frame;
    this.rulers = [];
    if (frame.flatAxis >= 0) this.layout = this.axis = frame.flatAxis;
  }

  /** The open scan's side, which is the one that can be painted. */
  get main() {
    return this.sides.find((side) => !side.isOther);
  }

  get voxel() {
    return this.frame.nearest(this.place);
  }

  get isPainting() {
    return this.tool === "paint" || this.tool === "erase";
  }

  /** The values shown as black and as white. A scan arrives scaled so that 0 and 1 suit it. */
  windowOf(scan) {
    return this.#windows.get(scan) ?? [0, 1];
  }

  setWindow(scan, window) {
    this.#windows.set(scan, window);
    this.update();
  }

  set(changes) {
    Object.assign(this, changes);
    this.update();
  }

  toggle(name, isOn = !this.switches[name]) {
    this.set({ switches: { ...this.switches, [name]: isOn } });
  }

  setTool(tool) {
    if (["paint", "erase"].includes(tool) && !this.editor) return;
    this.set({ tool });
    if (this.isPainting) this.set({ switches: { ...this.switches, outline: true, regions: true } });
  }

  setLayout(layout) {
    if (this.frame.flatAxis < 0) this.set({ layout, axis: layout < HEAD ? layout : this.axis });
  }

  reset() {
    this.#windows = new WeakMap();
    this.set({ zoom: 1, centre: this.analysed.middle, azimuth: 130, elevation: 15, rulers: [] });
  }

  goTo(place) {
    this.set({ place, centre: this.zoom > 1 ? place : this.centre });
  }

  setSlice(axis, slice) {
    this.set({ axis, place: this.frame.world(this.voxel.with(axis, clamp(slice, 0, this.frame.shape[axis] - 1))) });
  }

  step(by, axis = this.axis) {
    this.setSlice(axis, this.voxel[axis] + by);
  }

  /** Zooms so that `fixed` stays where it is on the screen. */
  zoomBy(factor, fixed = this.place) {
    const zoom = clamp(this.zoom * factor, 0.5, 24);
    this.set({ zoom, centre: fixed.map((mm, axis) => mm + ((this.centre[axis] - mm) * this.zoom) / zoom) });
  }

  /** A position among the frame's voxels, for a point on a tile. Both screen axes run backwards. */
  toVoxel({ axis, box, centre, scale, slice }, point) {
    const voxel = [slice, slice, slice];
    inPlane(axis).forEach((along, side) => {
      const mm = centre[along] - (point[side] - box[side] - box[side + 2] / 2) / scale;
      voxel[along] = mm / this.frame.spacing[along] + (this.frame.shape[along] - 1) / 2;
    });
    return voxel;
  }

  /** The reverse of `toVoxel`, measured from the tile's own corner. */
  toPoint({ axis, box, centre, scale }, voxel) {
    return inPlane(axis).map((along, side) => box[side + 2] / 2 - (this.#fromMiddle(voxel)[along] - centre[along]) * scale);
  }

  /** Redraws at the next frame. */
  update() {
    this.element.ariaBusy = "true";
    this.#pending ||= requestAnimationFrame(() => {
      this.#pending = 0;
      this.tiles = this.frame && this.sides.length && this.size[0] ? this.#arrange() : [];
      this.#render();
      this.#draw();
    });
  }

  #render() {
    this.element.classList.toggle("ts-full", this.isFull);
    render(controls(this), this.element);
  }

  #fromMiddle(voxel) {
    return voxel.map((at, axis) => (at - (this.frame.shape[axis] - 1) / 2) * this.frame.spacing[axis]);
  }

  #arrange() {
    const isPair = this.sides.length > 1;
    const views = this.layout === ALL ? [2, 1, 0, HEAD].slice(0, isPair ? 3 : 4) : [this.layout];
    const cells = views.flatMap((axis) => this.sides.map((side) => ({ axis, side })));
    const columns = Math.min(2, cells.length);
    const rows = cells.length / columns;
    const [width, height] = [columns, rows].map((count, side) => Math.floor((this.size[side] + GAP) / count) - GAP);
    const { extent } = this.analysed.flatAxis < 0 ? this.analysed : this.frame;
    const fits = views.filter((axis) => axis !== HEAD).map(inPlane).flatMap(([a, b]) => [width / extent[a], height / extent[b]]);
    const centre = this.#fromMiddle(this.frame.voxel(this.centre));
    return cells.map((cell, number) => ({
      ...cell,
      box: [(number % columns) * (width + GAP), Math.floor(number / columns) * (height + GAP), width, height],
      centre,
      scale: this.zoom * Math.min(...fits),
      slice: this.voxel[cell.axis],
    }));
  }

  #draw() {
    const renderer = this.#renderer;
    this.element.ariaBusy = String(this.tiles.some(({ axis }) => axis === HEAD));
    if (!renderer) return;
    const arrangement = JSON.stringify([this.size, devicePixelRatio, this.frame?.id, this.tiles.map(({ axis }) => axis)]);
    if (arrangement !== this.#arrangement) renderer.reset(this.size);
    this.#arrangement = arrangement;
    renderer.keepOnly(this.sides.flatMap(Object.values));
    clearTimeout(this.#headTimer);
    if (!this.tiles.length) return;

    const { pens, outlineColour } = this.room.detail;
    const look = {
      outlineColour,
      colours: Array.from({ length: 16 }, (_, value) => pens.find((pen) => pen.value === value)?.colour ?? outlineColour),
      outlined: this.switches.outline ? pens.reduce((bits, pen) => bits | (pen.outlined << pen.value), 0) : 0,
      regionOpacity: this.switches.regions && (pens.length > 1 || this.isPainting) ? 0.35 : 0,
      heatOpacity: this.switches.heatmap ? this.opacity : 0,
    };
    const { tiles } = this;
    const heads = [];
    tiles.forEach(({ side: { scan, labels, heatmap }, ...tile }, number) => {
      const view = { ...tile, layers: { scan, labels, heatmap }, window: this.windowOf(scan) };
      if (tile.axis !== HEAD) return renderer.drawSlice(number, view, look);
      heads.push([number, { ...view, voxel: this.voxel, azimuth: this.azimuth, elevation: this.elevation }]);
    });
    const drawHeads = async () => {
      for (const head of heads) if (arrangement === this.#arrangement && this.frame) await renderer.drawHead(...head, look);
      if (tiles === this.tiles && !this.#pending) this.element.ariaBusy = "false";
    };
    const delay = this.pointer.tile?.axis === HEAD ? 0 : HEAD_DELAY_MS;
    if (heads.length) this.#headTimer = setTimeout(() => (this.#queue = this.#queue.then(drawHeads)), delay);
  }
}
