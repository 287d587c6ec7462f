// NiiVue, made to redraw only the tiles that changed.
import { Niivue, NVImage, SLICE_TYPE } from "@niivue/niivue";
import SLICE_SHADER from "./slice.frag";
import { inPlane } from "./volume.js";

const SLICE_TYPES = [SLICE_TYPE.SAGITTAL, SLICE_TYPE.CORONAL, SLICE_TYPE.AXIAL];
const UNITS = { scan: 20, heatmap: 21, labels: 22, heatColours: 23 }; // Above those that NiiVue uses.
const MATRICES = { scan: "toScan", heatmap: "toHeatmap", labels: "toLabels" };
const COARSE_SIDE = 112;
const NIFTI_UINT8 = 2;

/**
 * NiiVue's own volume is a coarse copy that fills the same box as the scan. It places the slices
 * and is ray-cast for the 3D view, while slice.frag reads the slices at full resolution. NiiVue
 * filters its whole volume after each change of window, which takes seconds without a GPU.
 */
export class Renderer extends Niivue {
  #textures = new Map();
  #drawn = [];
  #coarse = {};
  #frame;
  #tile;

  /** Resolves to null if the browser has no WebGL 2. */
  static async on(canvas) {
    if (!canvas.getContext("webgl2", { antialias: false, preserveDrawingBuffer: true })) return null;
    const renderer = new Renderer({
      interactive: false,
      isResizeCanvas: false,
      isRadiologicalConvention: true, // NiiVue's default puts the patient's left on the left.
      sagittalNoseLeft: true,
      isOrientationTextVisible: false,
      show3Dcrosshair: true,
      crosshairColor: [0.55, 0.95, 0.6, 1],
      crosshairWidth: 0.6,
      crosshairWidthUnit: "percent",
      logLevel: "error",
    });
    await renderer.attachToCanvas(canvas, false);
    renderer.setCustomSliceShader(SLICE_SHADER);
    const { gl } = renderer;
    renderer.#newTexture(gl.TEXTURE_2D, UNITS.heatColours, gl.LINEAR);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, 256, 1, 0, gl.RGBA, gl.UNSIGNED_BYTE, renderer.colormap("inferno"));
    gl.activeTexture(gl.TEXTURE0);
    return renderer;
  }

  /** Makes a volume's box the space in which slices are cut. */
  async useFrame(frame) {
    this.#frame = frame;
    await this.#loadCoarse([2, 2, 2], new Uint8Array(8));
    this.#coarse = {};
  }

  /** Frees the textures of all other volumes. */
  keepOnly(volumes) {
    for (const [volume, texture] of this.#textures)
      if (!volumes.includes(volume)) {
        this.gl.deleteTexture(texture);
        this.#textures.delete(volume);
      }
  }

  /** Gives the canvas a size on the page, and blanks it. */
  reset(size) {
    [this.canvas.width, this.canvas.height] = this.#inPixels(size);
    Object.assign(this.canvas.style, { width: `${size[0]}px`, height: `${size[1]}px` });
    this.clearBounds();
    this.#drawn = [];
  }

  /** Draws a cut through `tile.layers`, unless that tile already shows it. */
  drawSlice(number, tile, look) {
    const versions = Object.values(tile.layers).map((layer) => [layer?.id, layer?.version]);
    if (!this.#begin(number, tile.box, [{ ...tile, layers: versions }, look])) return;
    const { gl, customSliceShader: shader } = this;
    const { scan, labels, heatmap } = tile.layers;
    const uniforms = shader.uniforms;
    shader.use(gl);
    for (const [name, matrix] of Object.entries(MATRICES)) {
      const layer = tile.layers[name];
      if (layer) this.#bind(layer, UNITS[name], name === "labels" ? gl.NEAREST : gl.LINEAR);
      gl.uniform1i(uniforms[name], UNITS[layer ? name : "scan"]);
      gl.uniformMatrix4fv(uniforms[matrix], false, this.#frame.textureTo(layer ?? scan));
    }
    gl.activeTexture(gl.TEXTURE0);
    gl.uniform1i(uniforms.heatColours, UNITS.heatColours);
    gl.uniform2fv(uniforms.window, tile.window);
    gl.uniform1f(uniforms.heatOpacity, heatmap ? look.heatOpacity : 0);
    gl.uniform1f(uniforms.regionOpacity, labels ? look.regionOpacity : 0);
    gl.uniform1i(uniforms.outlined, labels ? look.outlined : 0);
    gl.uniform1f(uniforms.outlineWidth, 1.5 * devicePixelRatio);
    gl.uniform3fv(uniforms.outlineColour, look.outlineColour.map((part) => part / 255));
    gl.uniform3fv(gl.getUniformLocation(shader.program, "regionColours"), look.colours.flat().map((part) => part / 255));
    this.#tile = tile;
    this.scene.crosshairPos[tile.axis] = (tile.slice + 0.5) / this.#frame.shape[tile.axis];
    this.draw2D(this.#inPixels(tile.box), SLICE_TYPES[tile.axis]);
  }

  /** Draws the head with its outlined parts in 3D, unless that tile already shows it. */
  async drawHead(number, { box, layers: { scan, labels }, window, voxel, azimuth, elevation }, look) {
    const frame = this.#frame;
    const shape = frame.extent.map((mm) => Math.max(2, Math.round((COARSE_SIDE * mm) / Math.max(...frame.extent))));
    const greys = JSON.stringify([scan.id, window]);
    if (this.#coarse.greys !== greys) {
      const [low, high] = window;
      const values = scan.sampled(frame, shape).map((value) => (255 * (value - low)) / (high - low));
      await this.#loadCoarse(shape, new Uint8Array(new Uint8ClampedArray(values).buffer));
      this.createEmptyDrawing();
      this.#coarse = { greys };
    }
    const parts = JSON.stringify([labels?.id, labels?.version, look.colours, look.outlined, look.regionOpacity]);
    if (this.#coarse.parts !== parts) {
      const shown = (value) => (look.regionOpacity || (look.outlined >> value) & 1 ? value : 0);
      const colours = look.colours.map((colour) => (look.regionOpacity ? colour : look.outlineColour));
      colours.forEach((colour, value) => value && this.drawLut.lut.set([...colour, 255], 4 * value));
      this.refreshColormaps();
      labels ? this.drawBitmap.set(labels.sampled(frame, shape).map(shown)) : this.drawBitmap.fill(0);
      this.refreshDrawing(false);
      this.#coarse.parts = parts;
    }
    if (!this.#begin(number, box, [box, greys, parts, voxel, azimuth, elevation])) return;
    this.opts.isOrientCube = frame.oriented;
    Object.assign(this.scene, { volScaleMultiplier: 1.25, renderAzimuth: azimuth, renderElevation: elevation });
    this.scene.crosshairPos = voxel.map((at, axis) => (at + 0.5) / frame.shape[axis]);
    this.draw3D(this.#inPixels(box));
  }

  // NiiVue calls this after every change, to draw everything.
  drawScene() {}

  // The slices' crosshair is in the page, so that moving it redraws no pixels.
  drawCrosshairs3D(isDepthTest, alpha, matrix, is2DView, isSliceMM) {
    if (!is2DView) super.drawCrosshairs3D(isDepthTest, alpha, matrix, is2DView, isSliceMM);
  }

  // A slice fills its tile at any zoom, where NiiVue would keep to the volume's proportions.
  screenFieldOfViewExtendedVox(sliceType) {
    const view = super.screenFieldOfViewExtendedVox(sliceType);
    const { axis, box, centre, scale } = this.#tile;
    inPlane(axis).forEach((along, side) => {
      const middle = (view.mnMM[side] + view.mxMM[side]) / 2 + centre[along];
      view.fovMM[side] = box[2 + side] / scale;
      view.mnMM[side] = middle - view.fovMM[side] / 2;
      view.mxMM[side] = middle + view.fovMM[side] / 2;
    });
    return view;
  }

  #begin(number, box, content) {
    const signature = JSON.stringify(content);
    if (this.#drawn[number] === signature) return false;
    this.#drawn[number] = signature;
    this.clearBounds(undefined, this.#inPixels(box));
    this.bindTextures();
    this.screenSlices = [];
    return true;
  }

  #inPixels(box) {
    return box.map((length) => Math.round(length * devicePixelRatio));
  }

  async #loadCoarse(shape, values) {
    const [x, y, z] = shape.map((length, axis) => this.#frame.extent[axis] / length);
    const [left, back, foot] = [x, y, z].map((step, axis) => (step - this.#frame.extent[axis]) / 2);
    const affine = [x, 0, 0, left, 0, y, 0, back, 0, 0, z, foot, 0, 0, 0, 1];
    const file = NVImage.createNiftiArray(shape, [x, y, z], affine, NIFTI_UINT8, values);
    const image = await NVImage.new(file.buffer, "coarse.nii", "gray");
    Object.assign(image, { cal_min: 12, cal_max: 200 }); // The noise in the air would hide the head.
    this.closeDrawing();
    this.volumes = [];
    this.addVolume(image);
  }

  #newTexture(target, unit, filter) {
    const { gl } = this;
    const texture = gl.createTexture();
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(target, texture);
    for (const name of ["MIN_FILTER", "MAG_FILTER"]) gl.texParameteri(target, gl[`TEXTURE_${name}`], filter);
    for (const side of "STR") gl.texParameteri(target, gl[`TEXTURE_WRAP_${side}`], gl.CLAMP_TO_EDGE);
    return texture;
  }

  #bind(volume, unit, filter) {
    const { gl } = this;
    const { shape, values } = volume;
    const isGrey = values.BYTES_PER_ELEMENT === 2;
    if (!this.#textures.has(volume)) {
      this.#textures.set(volume, this.#newTexture(gl.TEXTURE_3D, unit, filter));
      gl.texStorage3D(gl.TEXTURE_3D, 1, isGrey ? gl.R16F : gl.R8, ...shape);
      volume.stale = [0, shape[2] - 1];
    }
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_3D, this.#textures.get(volume));
    if (!volume.stale) return;
    const [first, last] = volume.stale;
    const [type, source] = isGrey ? [gl.HALF_FLOAT, new Uint16Array(values.buffer)] : [gl.UNSIGNED_BYTE, values];
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    gl.texSubImage3D(gl.TEXTURE_3D, 0, 0, 0, first, shape[0], shape[1], last - first + 1, gl.RED, type, source, volume.index([0, 0, first]));
    volume.stale = null;
  }
}
