// The mouse, pen, finger and wheel over the slices.
import { clamp, HEAD, inPlane } from "./volume.js";

const WHEEL_STEP = 40; // A touchpad sends many small turns, and a mouse one large turn a notch.

export class Pointer {
  /** The tile in which a drag began, while it lasts. */
  tile = null;
  /** Where the pointer is on the stage, or null if it is elsewhere. */
  point = null;
  #tool;
  #turned = 0;

  constructor(viewer) {
    this.viewer = viewer;
  }

  down = (event) => {
    const { viewer } = this;
    if (!event.isPrimary || event.target.closest("button") || !(this.tile = this.#locate(event))) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    const isPan = event.button === 1 || event.shiftKey;
    this.#tool = this.tile.axis === HEAD ? "rotate" : isPan ? "pan" : event.button === 2 ? "window" : viewer.tool;
    if (this.tile.axis !== HEAD) viewer.axis = this.tile.axis;
    if (this.#tool === "ruler") {
      const { axis, slice } = this.tile;
      viewer.rulers.push({ axis, slice, from: viewer.toVoxel(this.tile, this.point) });
    }
    this.#drag(this.point, this.point);
  };

  move = (event) => {
    if (!event.isPrimary) return;
    const last = this.point;
    this.#locate(event);
    if (this.tile) this.#drag(last ?? this.point, this.point);
    else if (this.viewer.isPainting) this.viewer.update();
  };

  up = () => {
    const { viewer } = this;
    this.tile = null;
    viewer.editor?.lift();
    viewer.set({ rulers: viewer.rulers?.filter(({ from, to }) => String(from) !== String(to)) });
  };

  leave = () => {
    this.point = null;
    this.viewer.update();
  };

  wheel = {
    passive: false,
    handleEvent: (event) => {
      const { viewer } = this;
      const tile = this.#locate(event);
      if (!tile || tile.axis === HEAD || this.tile) return;
      event.preventDefault();
      const turn = event.deltaY * (event.deltaMode ? WHEEL_STEP : 1);
      if (event.ctrlKey || event.metaKey || viewer.frame.flatAxis >= 0)
        return viewer.zoomBy(Math.exp(-clamp(turn, -25, 25) / 120), this.#placeAt(tile, this.point));
      this.#turned += turn;
      if (Math.abs(this.#turned) < WHEEL_STEP) return;
      viewer.step(-Math.sign(this.#turned), tile.axis);
      this.#turned = 0;
    },
  };

  /** Notes where an event happened, and returns the tile there. */
  #locate(event) {
    const { left, top } = event.currentTarget.getBoundingClientRect();
    const [x, y] = (this.point = [event.clientX - left, event.clientY - top]);
    return this.viewer.frame && this.viewer.tiles.find(({ box }) => x >= box[0] && x < box[0] + box[2] && y >= box[1] && y < box[1] + box[3]);
  }

  #placeAt(tile, point) {
    return this.viewer.frame.world(this.viewer.toVoxel(tile, point));
  }

  #drag(from, to) {
    const { viewer, tile } = this;
    const [right, down] = [to[0] - from[0], to[1] - from[1]];
    if (!viewer.frame) return;
    switch (this.#tool) {
      case "crosshair":
        return viewer.set({ place: this.#placeAt(tile, to) });
      case "rotate":
        return viewer.set({ azimuth: (viewer.azimuth + right + 360) % 360, elevation: clamp(viewer.elevation + down, -90, 90) });
      case "pan": {
        const [start, end] = [from, to].map((point) => this.#placeAt(tile, point));
        return viewer.set({ centre: viewer.centre.map((mm, axis) => mm + start[axis] - end[axis]) });
      }
      case "window": {
        const [low, high] = viewer.windowOf(tile.side.scan);
        const width = clamp((high - low) * Math.exp(right / 200), 0.01, 100);
        const level = (low + high) / 2 + (down * width) / 400;
        return viewer.setWindow(tile.side.scan, [level - width / 2, level + width / 2]);
      }
      case "ruler":
        if (viewer.rulers.length) viewer.rulers.at(-1).to = viewer.toVoxel(tile, to);
        return viewer.update();
      default: {
        if (tile.side !== viewer.main) return;
        const radius = viewer.brush / 2;
        const finest = Math.min(...inPlane(tile.axis).map((along) => viewer.frame.spacing[along]));
        const dabs = Math.max(1, Math.ceil(Math.hypot(right, down) / tile.scale / (Math.max(radius, finest) / 3)));
        for (let dab = 1; dab <= dabs; dab++) {
          const centre = viewer.toVoxel(tile, [from[0] + (right * dab) / dabs, from[1] + (down * dab) / dabs]);
          viewer.editor?.dab(viewer.frame, tile.axis, centre, radius, this.#tool === "erase" ? 0 : viewer.pen);
        }
        return viewer.update();
      }
    }
  }
}
