// The keyboard.
import { html } from "lit-html";
import { LAYOUTS, TOOLS } from "./controls.js";
import { goToLesion } from "./findings.js";
import { openNeighbour, openNextDoubtful } from "./worklist.js";

const toolKeys = Object.fromEntries(Object.entries(TOOLS).map(([tool, [, key]]) => [key.toLowerCase(), tool]));
const STEPS = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10 };

// The keys, how the help shows them, what they do, and whether they need slices on the screen.
const BINDINGS = [
  [Object.keys(STEPS), "↑ ↓, wheel", "Step a slice; Page Up and Down step ten", ({ viewer }, key) => viewer.step(STEPS[key]), true],
  [["+", "=", "-"], "+ −, Ctrl+wheel", "Zoom", ({ viewer }, key) => viewer.zoomBy(key === "-" ? 0.8 : 1.25), true],
  [[], "Shift+drag", "Pan"],
  [[], "Right drag", "Window (sideways) and level (up and down)"],
  [["0"], "0", "Reset the view", ({ viewer }) => viewer.reset(), true],
  [[..."12345"], "1 to 5", "All views, axial, coronal, sagittal, 3D", ({ viewer }, key) => viewer.setLayout(LAYOUTS[key - 1]), true],
  [["f"], "F", "Fill the window", ({ viewer }) => viewer.set({ isFull: !viewer.isFull }), true],
  [Object.keys(toolKeys), "C W M R P E", "Crosshair, window, pan, ruler, paint, erase", ({ viewer }, key) => viewer.setTool(toolKeys[key]), true],
  [[..."otg"], "O T G", "Outline, regions, Grad-CAM", ({ viewer }, key) => viewer.toggle({ o: "outline", t: "regions", g: "heatmap" }[key]), true],
  [["s"], "S", "Next series", (room) => room.stepSeries(), true],
  [["l"], "L", "Next lesion", (room) => goToLesion(room), true],
  [[], "Ctrl+Z", "Undo; with Shift, redo"],
  [["a"], "A", "Accept the label", (room) => room.detail?.label && room.review(room.detail.label)],
  [["j", "k"], "J K", "Next and previous scan", (room, key) => openNeighbour(room, key === "j" ? 1 : -1)],
  [["n"], "N", "Next doubtful scan", openNextDoubtful],
];

export function listenForKeys(room) {
  // Capturing keeps R and C from Streamlit, which has uses of its own for them.
  addEventListener("keydown", (event) => handle(room, event), { capture: true });
  // A menu that was used with the mouse gives the keys back, or the next arrow would change the label.
  let pointedAt;
  room.element.addEventListener("pointerdown", ({ target }) => (pointedAt = target.closest("select")));
  room.element.addEventListener("change", ({ target }) => target === pointedAt && target.blur());
}

function handle(room, event) {
  const { target } = event;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (!room.row || event.altKey || target.closest("dialog")) return;
  if (key === "Escape") return room.viewer.set({ isFull: false });
  if (key in STEPS && target.closest(".ts-list, select, input[type=range]")) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z") return;
    event.shiftKey ? room.redo() : room.undo();
  } else {
    const [, , , action, needsSlices] = BINDINGS.find(([keys]) => keys.includes(key)) ?? [];
    if (!action || (needsSlices && !(room.viewer.frame && room.viewer.main))) return;
    action(room, key);
  }
  event.preventDefault();
  event.stopPropagation();
}

export const shortcuts = () => html`<div id="ts-keys" popover>
  <h2>Keyboard shortcuts</h2>
  <dl>${BINDINGS.map(([, keys, meaning]) => html`<dt><kbd>${keys}</kbd></dt><dd>${meaning}</dd>`)}</dl>
</div>`;
