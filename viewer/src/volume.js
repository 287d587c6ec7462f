// Voxels with their geometry, as app/voxels.py sends them.
import { mat4, vec3 } from "gl-matrix";

// What the viewer can show, beside a cut across axis 0, 1 or 2.
export const HEAD = 3;
export const ALL = 4;

let count = 0;

/** The axes 0, 1 and 2 run to the patient's right, front and top, and axis 0 varies fastest. */
export class Volume {
  id = ++count;
  version = 0;
  /** The first and last index along axis 2 that changed since the last drawing, if any. */
  stale = null;

  constructor(grid, buffer) {
    Object.assign(this, grid);
    this.values = grid.window ? new Float16Array(buffer) : new Uint8Array(buffer);
    this.voxelToWorld = mat4.transpose([], grid.affine.flat());
    this.worldToVoxel = mat4.invert([], this.voxelToWorld);
    this.extent = this.shape.map((length, axis) => length * this.spacing[axis]);
    this.flatAxis = this.shape.lastIndexOf(1);
  }

  world(voxel) {
    return vec3.transformMat4([], voxel, this.voxelToWorld);
  }

  voxel(world) {
    return vec3.transformMat4([], world, this.worldToVoxel);
  }

  nearest(world) {
    return this.voxel(world).map((at, axis) => clamp(Math.round(at), 0, this.shape[axis] - 1));
  }

  get middle() {
    return this.world(this.shape.map((length) => (length - 1) / 2));
  }

  index([x, y, z]) {
    return x + this.shape[0] * (y + this.shape[1] * z);
  }

  set(index, value) {
    const z = Math.floor(index / (this.shape[0] * this.shape[1]));
    this.values[index] = value;
    this.stale = [Math.min(z, this.stale?.[0] ?? z), Math.max(z, this.stale?.[1] ?? z)];
    this.version++;
  }

  /** The matrix from this volume's texture coordinates, which run from 0 to 1, to another's. */
  textureTo(other) {
    const toWorld = (each) => mat4.scale([], mat4.translate([], each.voxelToWorld, [-0.5, -0.5, -0.5]), each.shape);
    return mat4.multiply([], mat4.invert([], toWorld(other)), toWorld(this));
  }

  /** This volume's nearest values at the cells of a coarser grid that fills `frame`'s box. */
  sampled(frame, shape) {
    const matrix = mat4.multiply([], mat4.fromScaling([], this.shape), frame.textureTo(this));
    const [width, depth, height] = this.shape;
    const result = new Float32Array(shape[0] * shape[1] * shape[2]);
    const at = [0, 0, 0];
    for (let z = 0.5, cell = 0; z < shape[2]; z++)
      for (let y = 0.5; y < shape[1]; y++)
        for (let x = 0.5; x < shape[0]; x++, cell++) {
          vec3.floor(at, vec3.transformMat4(at, vec3.set(at, x / shape[0], y / shape[1], z / shape[2]), matrix));
          if (Math.min(at[0], at[1], at[2]) >= 0 && at[0] < width && at[1] < depth && at[2] < height)
            result[cell] = this.values[at[0] + width * (at[1] + depth * at[2])];
        }
    return result;
  }
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The axes that run to the left and to the top of the screen, in a cut across `axis`. */
export const inPlane = (axis) => [0, 1, 2].filter((other) => other !== axis);
