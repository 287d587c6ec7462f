// Painting a label map, with undo.
import { clamp, inPlane } from "./volume.js";

/** A change is a Map from a voxel's index to the value that it had before. */
export class Editor {
  #stroke = new Map();
  undone = [];
  done = [];

  /** `save` is given each change: the voxels' indices as uint32, and then their values. */
  constructor(labels, save) {
    Object.assign(this, { labels, save });
  }

  /**
   * Paints a disc in one slice of `frame`, which may be another series' grid.
   *
   * `centre` is a position among the frame's voxels, and `radius` is in the units of its spacing.
   */
  dab(frame, axis, centre, radius, value) {
    const { labels } = this;
    const [a, b] = inPlane(axis);
    const inFrame = (voxel) => frame.voxel(labels.world(voxel));
    const origin = inFrame([0, 0, 0]);
    const steps = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map((step) => Math.abs(inFrame(step)[axis] - origin[axis]));
    // Where the labels are coarser than the slice, the brush must still reach their nearest layer.
    const reach = frame.spacing.map((mm, along) => (along === axis ? Math.max(1, ...steps) / 2 : radius / mm));
    const corners = Array.from({ length: 8 }, (_, bits) =>
      labels.voxel(frame.world(centre.map((at, along) => at + ((bits >> along) & 1 ? reach[along] : -reach[along])))),
    );
    const [low, high] = [[Math.min, Math.floor], [Math.max, Math.ceil]].map(([pick, round]) =>
      labels.shape.map((length, along) => clamp(round(pick(...corners.map((corner) => corner[along]))), 0, length - 1)),
    );
    const under = labels.voxel(frame.world(centre)).map(Math.round);
    for (let z = low[2]; z <= high[2]; z++)
      for (let y = low[1]; y <= high[1]; y++)
        for (let x = low[0]; x <= high[0]; x++) {
          const off = inFrame([x, y, z]).map((at, along) => (at - centre[along]) / reach[along]);
          const isUnder = x === under[0] && y === under[1] && z === under[2];
          if (isUnder || (Math.abs(off[axis]) <= 1 && Math.hypot(off[a], off[b]) <= 1)) this.#set(labels.index([x, y, z]), value);
        }
  }

  /** Ends a stroke, which becomes one step to undo. */
  lift() {
    if (!this.#stroke.size) return;
    this.undone = [];
    this.#send(this.#remember(this.done));
  }

  /** Takes over values that the server has already, as one step to undo. */
  adopt(values) {
    for (let index = 0; index < values.length; index++) this.#set(index, values[index]);
    if (!this.#stroke.size) return;
    this.undone = [];
    this.#remember(this.done);
  }

  undo() {
    this.#move(this.done, this.undone);
  }

  redo() {
    this.#move(this.undone, this.done);
  }

  #set(index, value) {
    if (this.labels.values[index] === value) return;
    if (!this.#stroke.has(index)) this.#stroke.set(index, this.labels.values[index]);
    this.labels.set(index, value);
  }

  #remember(history) {
    const change = this.#stroke;
    this.#stroke = new Map();
    history.push(change);
    return change;
  }

  #move(from, to) {
    if (!from.length) return;
    from.pop().forEach((value, index) => this.#set(index, value));
    this.#send(this.#remember(to));
  }

  #send(change) {
    const indices = Uint32Array.from(change.keys());
    this.save(new Blob([indices, Uint8Array.from(indices, (index) => this.labels.values[index])]));
  }
}
