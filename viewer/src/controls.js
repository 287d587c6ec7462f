// The viewer's toolbars, and what is written over the slices.
import { vec3 } from "gl-matrix";
import { html, nothing, svg } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { icon } from "./icons.js";
import { ALL, HEAD } from "./volume.js";

export const TOOLS = {
  crosshair: ["Crosshair", "C"],
  window: ["Window and level", "W"],
  pan: ["Pan", "M"],
  ruler: ["Ruler", "R"],
  paint: ["Paint", "P"],
  erase: ["Erase", "E"],
};
export const LAYOUTS = [ALL, 2, 1, 0, HEAD];
const PLANES = ["Sagittal", "Coronal", "Axial", "3D", "All"];
const STORED_AXES = ["Columns", "Rows", "Slices", "3D", "All"];
const EDGES = ["SPIA", "SLIR", "ALPR"]; // Top, right, bottom and left.
const CROSSHAIR_GAP = 14;

export const rgb = (colour) => `rgb(${colour.join(" ")})`;
const nameOf = (frame, axis) => (frame.oriented ? PLANES : STORED_AXES)[axis];
/** Slices count from 0 in the file's own order, as in the report and the JSON. */
const stored = (frame, axis, slice) => frame.step * (frame.reversed[axis] ? frame.shape[axis] - 1 - slice : slice);
const short = (value) => Number(value.toPrecision(3));

export function controls(viewer) {
  const { pointer, frame, sides } = viewer;
  const isOpen = frame && sides.length && viewer.room.detail;
  return html`
    <div class="ts-toolbar">${isOpen ? toolbar(viewer) : nothing}</div>
    <div class="ts-stage" data-tool=${viewer.tool} tabindex="0" role="application"
      aria-label="Slices. The up and down keys step through them."
      @pointerdown=${pointer.down} @pointermove=${pointer.move} @pointerup=${pointer.up} @pointercancel=${pointer.up}
      @pointerleave=${pointer.leave} @wheel=${pointer.wheel} @contextmenu=${(event) => frame && event.preventDefault()}>
      ${viewer.canvas} ${isOpen ? viewer.tiles.map((tile) => marks(viewer, tile)) : nothing}
      <div class="ts-notice" ?hidden=${!viewer.notice}>
        ${viewer.figure ? html`<img src=${viewer.figure} alt="The key slice, with its Grad-CAM and outline" />` : nothing}
        <p role="status">${viewer.notice}</p>
      </div>
    </div>
    ${isOpen && frame.flatAxis < 0 ? slider(viewer) : nothing}
    <div class="ts-toolbar">${isOpen ? overlays(viewer) : nothing}</div>
  `;
}

function button(name, title, key, action, { pressed, disabled } = {}) {
  return html`<button aria-label=${title} title="${title} (${key})" aria-pressed=${pressed ?? nothing} ?disabled=${disabled} @click=${action}>${icon(name)}</button>`;
}

function toolbar(viewer) {
  const { room, frame, editor } = viewer;
  const tool = (name) => button(name, ...TOOLS[name], () => viewer.setTool(name), { pressed: viewer.tool === name });
  const layout = (each, place) =>
    html`<button title="Key ${place + 1}" aria-pressed=${viewer.layout === each} @click=${() => viewer.setLayout(each)}>${nameOf(frame, each)}</button>`;
  return html`
    <div class="ts-group">${["crosshair", "window", "pan", "ruler"].map(tool)}</div>
    ${editor ? html`<div class="ts-group">
      ${["paint", "erase"].map(tool)}
      ${button("undo", "Undo", "Ctrl+Z", () => room.undo(), { disabled: !editor.done.length })}
      ${button("redo", "Redo", "Ctrl+Shift+Z", () => room.redo(), { disabled: !editor.undone.length })}
    </div>` : nothing}
    ${frame.flatAxis < 0 ? html`<div class="ts-group">${LAYOUTS.map(layout)}</div>` : nothing}
    <div class="ts-group ts-end">
      ${button("zoomOut", "Zoom out", "−", () => viewer.zoomBy(0.8))} ${button("zoomIn", "Zoom in", "+", () => viewer.zoomBy(1.25))}
      ${button("reset", "Reset the view", "0", () => viewer.reset())}
      ${button("full", "Fill the window", "F", () => viewer.set({ isFull: !viewer.isFull }), { pressed: viewer.isFull })}
    </div>
    ${room.detail.series.length > 1 ? series(room) : nothing}
  `;
}

function series(room) {
  const choice = ({ key, title, description }) =>
    html`<button title=${description} aria-pressed=${room.series === key} @click=${() => room.showSeries(key)}>${title}</button>`;
  return html`<div class="ts-series" role="group" aria-label="Series">${room.detail.series.map(choice)}</div>`;
}

function overlays(viewer) {
  const { room, frame } = viewer;
  const { pens, outlineColour } = room.detail;
  const check = (name, text) =>
    html`<label><input type="checkbox" .checked=${live(viewer.switches[name])} @change=${() => viewer.toggle(name)} />${text}</label>`;
  const swatch = (colour) => html`<i class="ts-swatch" style="background: ${rgb(colour)}"></i>`;
  const pen = ({ value, name, colour }) =>
    html`<button aria-pressed=${viewer.pen === value} @click=${() => viewer.set({ pen: value, tool: "paint" })}>${swatch(colour)}${name}</button>`;
  const evidence = room.detail.bars.find((bar) => bar.label === room.heatmapLabel);
  return html`
    ${pens.length ? check("outline", html`${swatch(outlineColour)}Outline`) : nothing}
    ${pens.length > 1 ? check("regions", "Regions") : nothing}
    ${evidence ? html`<span class="ts-evidence">
      ${check("heatmap", `Grad-CAM: ${evidence.name}`)}
      <input type="range" aria-label="Grad-CAM opacity" title="Opacity" max="100" step="5" .value=${live(String(100 * viewer.opacity))}
        @input=${(event) => { viewer.opacity = event.target.value / 100; viewer.toggle("heatmap", true); }} />
    </span>` : nothing}
    ${frame.flatAxis < 0 ? check("crosshair", "Crosshair") : nothing}
    <div class="ts-legend">
      ${viewer.isPainting ? html`
        <label>Brush <input type="range" aria-label="Brush size" min="1" max="40" .value=${live(String(viewer.brush))}
          @input=${(event) => viewer.set({ brush: Number(event.target.value) })} />${viewer.brush} ${frame.unit}</label>
        ${pens.length > 1 ? html`<div class="ts-group">${pens.map(pen)}</div>` : nothing}`
      : html`
        ${pens.length > 1 && viewer.switches.regions ? pens.map(({ name, colour }) => html`<span>${swatch(colour)}${name}</span>`) : nothing}
        ${evidence && viewer.switches.heatmap ? html`<span>Evidence: low <img src=${room.settings.colourBar} alt="" /> high</span>` : nothing}`}
    </div>
  `;
}

function slider(viewer) {
  const { frame, axis, room } = viewer;
  const slice = viewer.voxel[axis];
  const { scores, scoredAxis } = room.detail;
  const isScored = scores.length && axis === scoredAxis && frame === viewer.analysed;
  const curve = () => scores.flatMap((score, at) => [`${at},${1 - score}`, `${at + 1},${1 - score}`]).join(" ");
  return html`<div class="ts-slider">
    <div>
      ${isScored ? html`<svg viewBox="0 0 ${scores.length} 1" preserveAspectRatio="none" role="img" aria-label="Tumour score per slice">
        <polygon points="0,1 ${curve()} ${scores.length},1" /></svg>` : nothing}
      <input type="range" aria-label="${nameOf(frame, axis)} slice" max=${frame.shape[axis] - 1} .value=${live(String(slice))}
        aria-valuetext=${stored(frame, axis, slice)} @input=${(event) => viewer.setSlice(axis, Number(event.target.value))} />
    </div>
    <span>Slice ${stored(frame, axis, slice)}${isScored ? `, score ${scores[slice].toFixed(2)}` : ""}</span>
  </div>`;
}

function marks(viewer, tile) {
  const { frame } = viewer;
  const { axis, box, side } = tile;
  const isVolume = frame.flatAxis < 0;
  const name = isVolume || frame.oriented ? nameOf(frame, axis) : "";
  const style = `left: ${box[0]}px; top: ${box[1]}px; width: ${box[2]}px; height: ${box[3]}px`;
  const caption = html`<b>${side.caption}</b>`;
  if (axis === HEAD) return html`<div class="ts-tile" data-view="3D" style=${style}><span class="ts-title">3D ${caption}</span></div>`;
  const [low, high] = viewer.windowOf(side.scan);
  const [black, white] = side.scan.window;
  const [width, level] = [(high - low) * (white - black), black + ((low + high) / 2) * (white - black)];
  return html`<div class="ts-tile ${viewer.tiles.length > 1 && axis === viewer.axis ? "ts-active" : ""}" data-view=${name} style=${style}>
    <svg>${isVolume && viewer.switches.crosshair ? crosshair(viewer, tile) : nothing}${rulers(viewer, tile)}${brush(viewer, tile)}</svg>
    <span class="ts-title">${name} ${isVolume ? stored(frame, axis, tile.slice) : ""} ${caption}</span>
    ${axis === viewer.axis ? html`<span class="ts-window">W ${short(width)} L ${short(level)} · ${Math.round(100 * viewer.zoom)}%</span>` : nothing}
    ${frame.oriented ? [...EDGES[axis]].map((letter, edge) => html`<b class="ts-edge" data-edge=${["top", "right", "bottom", "left"][edge]}>${letter}</b>`) : nothing}
  </div>`;
}

function crosshair(viewer, tile) {
  const [x, y] = viewer.toPoint(tile, viewer.voxel);
  const gap = CROSSHAIR_GAP;
  return svg`<path class="ts-crosshair" transform="translate(${x} ${y})" d="M${gap} 0H9999M-${gap} 0H-9999M0 ${gap}V9999M0 -${gap}V-9999" />`;
}

function rulers(viewer, tile) {
  const { frame } = viewer;
  return viewer.rulers.filter(({ axis, slice }) => axis === tile.axis && slice === tile.slice).map(({ from, to }) => {
    const [[x1, y1], [x2, y2]] = [from, to].map((voxel) => viewer.toPoint(tile, voxel));
    const length = vec3.distance(frame.world(from), frame.world(to));
    return svg`<g class="ts-ruler"><line x1=${x1} y1=${y1} x2=${x2} y2=${y2} /><circle cx=${x1} cy=${y1} r="2" /><circle cx=${x2} cy=${y2} r="2" />
      <text x=${(x1 + x2) / 2 + 6} y=${(y1 + y2) / 2 - 8}>${length.toFixed(frame.unit === "mm" ? 1 : 0)} ${frame.unit}</text></g>`;
  });
}

function brush(viewer, { box, scale, side }) {
  const { point } = viewer.pointer;
  if (!viewer.isPainting || !point || side !== viewer.main) return nothing;
  return svg`<circle class="ts-brush" cx=${point[0] - box[0]} cy=${point[1] - box[1]} r=${(viewer.brush / 2) * scale} />`;
}
