// Line drawings on a grid of 20 by 20.
import { html } from "lit-html";

const PATHS = {
  crosshair: "M10 2v6m0 4v6M2 10h6m4 0h6",
  window: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14v14m2-13v12m2-11v10",
  pan: "M10 2v16M2 10h16M8 4l2-2 2 2M8 16l2 2 2-2M4 8l-2 2 2 2m12-4 2 2-2 2",
  ruler: "M2 14 14 2l4 4L6 18zm3-3 2 2m1-5 2 2m1-5 2 2",
  paint: "M3 17l1-4L14 3l3 3L7 16zm9-12 3 3",
  erase: "M8 17l-5-5 9-9 6 6-8 8zm-1-9 6 6m-5 3h9",
  undo: "M7 4 3 8l4 4M3 8h9a4 4 0 0 1 0 8H9",
  redo: "m13 4 4 4-4 4m4-4H8a4 4 0 0 0 0 8h3",
  zoomIn: "M9 3a6 6 0 1 0 0 12A6 6 0 0 0 9 3m4.5 10.5L18 18M6 9h6M9 6v6",
  zoomOut: "M9 3a6 6 0 1 0 0 12A6 6 0 0 0 9 3m4.5 10.5L18 18M6 9h6",
  reset: "M4 3v4h4M4 7a7 7 0 1 1-.7 5",
  full: "M3 8V3h5m4 0h5v5m0 4v5h-5m-4 0H3v-5",
  close: "M5 5l10 10M15 5 5 15",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  file: "M5 2h7l4 4v12H5zm5.5 7v6m-3-3h6",
  folder: "M2 4h6l2 2h8v10H2zm8 4.5v5M7.5 11h5",
  check: "m4 10 4 5 8-10",
};

export const icon = (name) => html`<svg class="ts-icon" viewBox="0 0 20 20" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
