// The work list and the open scan, kept in step with the server.
import { html, nothing, render } from "lit-html";
import * as api from "./api.js";
import { Editor } from "./editor.js";
import { answer, findings } from "./findings.js";
import { icon } from "./icons.js";
import { welcome } from "./intake.js";
import { shortcuts } from "./keys.js";
import { Viewer } from "./viewer.js";
import { listed, workList } from "./worklist.js";

const BUSY_POLL_MS = 250;
const IDLE_POLL_MS = 30_000; // It also keeps an open page's list from expiring.

export class Room {
  element = Object.assign(document.createElement("div"), { className: "ts-room" });
  /** What app/present.py says of the whole list; null until it first arrives. */
  list = null;
  filter = { status: "", label: "", order: "" };
  identify = false;
  /** The last failure, and the upload in progress. */
  problem = "";
  progress = "";
  question = null;

  openId = history.state?.openId ?? null;
  /** Always the open scan's, or null. */
  detail = null;
  series = null;
  heatmapLabel = null;
  comparison = null;

  #revision = null;
  #opening = new AbortController();
  #saving = Promise.resolve();
  #refreshing = Promise.resolve();
  #poll;
  #underWay = 0;
  #unsaved = 0;

  constructor(settings) {
    this.settings = settings;
    this.viewer = new Viewer(this);
    addEventListener("focus", () => this.refresh());
    addEventListener("beforeunload", (event) => (this.progress || this.#unsaved) && event.preventDefault());
    this.refresh();
  }

  get rows() {
    return this.list?.rows ?? [];
  }

  get row() {
    return this.rows.find((row) => row.id === this.openId);
  }

  set(changes) {
    Object.assign(this, changes);
    this.viewer.update();
    this.element.classList.toggle("ts-empty", !this.rows.length);
    render(page(this), this.element);
  }

  /** Runs something that talks to the server, and shows its failure. */
  async attempt(action) {
    this.element.ariaBusy = String(++this.#underWay > 0);
    try {
      return await action();
    } catch (error) {
      if (error.name !== "AbortError") this.set({ problem: error.message });
    } finally {
      this.element.ariaBusy = String(--this.#underWay > 0);
    }
  }

  /** Resolves to whether the visitor agrees. */
  ask(text, yes) {
    const { promise, resolve } = Promise.withResolvers();
    this.set({ question: { text, yes, resolve } });
    const dialog = this.element.querySelector(".ts-question");
    dialog.returnValue = "";
    dialog.showModal();
    return promise;
  }

  refresh() {
    return (this.#refreshing = this.#refreshing.then(async () => {
      clearTimeout(this.#poll);
      await this.attempt(async () => {
        const list = await api.json("GET", "list", { query: { version: this.list?.version ?? "" } });
        if (list) this.#showList(list);
      });
      this.#poll = setTimeout(() => this.refresh(), this.list?.busy ? BUSY_POLL_MS : IDLE_POLL_MS);
    }));
  }

  #showList(list) {
    const before = listed(this);
    const place = before.indexOf(this.row);
    const hadRows = this.rows.length;
    this.list = list;
    if (hadRows && !list.version) this.problem = "The work list has expired, or the app was restarted.";
    // When the open scan goes, its neighbour takes over.
    const near = [...before.slice(place + 1), ...before.slice(0, Math.max(place, 0)).reverse(), ...this.rows];
    const row = this.row ?? near.map(({ id }) => this.rows.find((each) => each.id === id)).find(Boolean);
    if (row?.id !== this.openId || row.revision !== this.#revision) this.open(row?.id ?? null);
    else this.set();
  }

  open(id) {
    this.#opening.abort();
    const { signal } = (this.#opening = new AbortController());
    this.viewer.editor?.lift();
    history.replaceState({ ...history.state, openId: id }, "");
    this.set({ openId: id, detail: null, series: null, heatmapLabel: null, comparison: null });
    const { row, viewer } = this;
    this.#revision = row?.revision;
    viewer.clear({ waiting: "Analysing…", error: "There is nothing to show." }[row?.status] ?? "Opening…");
    this.element.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest", container: "nearest" });
    if (!row) return;
    if (row.status === "waiting") return void this.attempt(() => api.request("POST", `cases/${id}/next`)).then(() => viewer.prepare());
    this.attempt(() => this.#load(`cases/${id}`, signal));
  }

  async #load(path, signal) {
    const { viewer } = this;
    await this.#saving;
    const detail = await api.json("GET", path, { signal });
    this.set({ detail, series: detail.shown, heatmapLabel: detail.heatmapLabel });
    if (detail.status === "error") return;
    const obstacle = await viewer.prepare();
    signal.throwIfAborted();
    if (obstacle) return this.#showFigure(obstacle);
    const [scan, labels] = await Promise.all([
      api.volume(`${path}/scan`, { signal }).catch((error) => (signal.aborted ? null : viewer.clear(error.message))),
      detail.pens.length ? api.volume(`${path}/labels`, { signal }) : null,
    ]);
    if (!scan) return;
    await viewer.open(detail, scan, signal);
    this.#showLabels(labels);
    viewer.toggle("heatmap", detail.showsHeatmap);
    viewer.toggle("regions", !detail.showsHeatmap); // Each would hide the other.
    if (this.heatmapLabel) await this.#loadHeatmap();
    this.set();
  }

  async #showFigure(obstacle) {
    const { signal } = this.#opening;
    const response = await api.request("GET", `cases/${this.openId}/files/figure`, { query: this.#look, signal });
    const figure = URL.createObjectURL(await response.blob());
    this.viewer.clear(`${obstacle}, so this is the key slice alone, and it cannot be corrected.`, figure);
  }

  async #loadHeatmap() {
    const { heatmapLabel: label, viewer } = this;
    const side = viewer.main;
    side.heatmap = null; // Never one class's evidence under another's name.
    const heatmap = await api.volume(`cases/${this.openId}/heatmap`, { query: { label }, signal: this.#opening.signal });
    if (label === this.heatmapLabel) side.heatmap = heatmap;
    viewer.update();
  }

  showEvidence(heatmapLabel) {
    this.set({ heatmapLabel });
    this.viewer.toggle("heatmap", true);
    this.attempt(async () => {
      const obstacle = await this.viewer.prepare();
      await (obstacle ? this.#showFigure(obstacle) : this.viewer.main && this.#loadHeatmap());
    });
  }

  showSeries(series) {
    const { signal } = this.#opening;
    const { viewer, series: before } = this;
    this.set({ series });
    this.attempt(async () => {
      const loading = series === this.detail.shown ? viewer.analysed : api.volume(`cases/${this.openId}/scan`, { query: { series }, signal });
      const scan = await Promise.resolve(loading).catch((error) => {
        if (!signal.aborted && series === this.series) this.set({ series: before });
        throw error;
      });
      if (series !== this.series) return;
      await viewer.setFrame(scan, signal);
      viewer.main.scan = scan;
      viewer.update();
    });
  }

  stepSeries() {
    const { series } = this.detail;
    if (series.length > 1) this.showSeries(series[(series.findIndex(({ key }) => key === this.series) + 1) % series.length].key);
  }

  analyseAlone() {
    this.attempt(async () => {
      const { id } = await api.json("POST", `cases/${this.openId}/alone`, { query: { series: this.series } });
      await this.refresh();
      this.open(id);
    });
  }

  /** Puts another date beside the open scan, or with no `otherId` takes it away. */
  compareWith(otherId) {
    const { signal } = this.#opening;
    const { viewer, openId } = this;
    const path = `cases/${openId}/beside/${otherId}`;
    const comparison = otherId ? { otherId } : null;
    if (viewer.main) viewer.sides = [Object.assign(viewer.main, { caption: "" })];
    this.set({ comparison });
    if (!comparison) return;
    this.attempt(async () => {
      try {
        await this.#saving;
        Object.assign(comparison, await api.json("GET", path, { signal }));
        if (!viewer.main) return;
        const [scan, labels] = await Promise.all(["scan", "labels"].map((layer) => api.volume(`${path}/${layer}`, { signal })));
        if (comparison !== this.comparison) return;
        const [own, other] = comparison.isLater ? comparison.captions.toReversed() : comparison.captions;
        const sides = [Object.assign(viewer.main, { caption: own }), { scan, labels, caption: other, isOther: true }];
        viewer.set({ sides: comparison.isLater ? sides.reverse() : sides, layout: viewer.axis });
      } catch (error) {
        comparison.refusal = error.message;
      } finally {
        this.set();
      }
    });
  }

  /** Sends a correction after all earlier ones, and shows the measurements that come back. */
  #save(method, path, options) {
    const { signal } = this.#opening;
    const earlier = this.#saving;
    this.#unsaved++;
    return (this.#saving = this.attempt(async () => {
      await earlier;
      try {
        const detail = await api.json(method, path, options).finally(() => this.#unsaved--);
        if (!signal.aborted) this.set({ detail });
      } catch (error) {
        this.problem = `The correction was not saved. ${error.message}`;
        if (!signal.aborted) this.open(this.openId);
      }
      const { comparison } = this;
      if (comparison?.captions && !this.#unsaved)
        Object.assign(comparison, await api.json("GET", `cases/${this.openId}/beside/${comparison.otherId}`).catch(({ message }) => ({ refusal: message })));
      await this.refresh();
      this.set();
    }));
  }

  /** Dismissing is one more step to undo. */
  async dismiss({ voxel }) {
    const { signal } = this.#opening;
    const path = `cases/${this.openId}`;
    await this.#save("DELETE", `${path}/lesion`, { query: { voxel, revision: this.detail.revision } });
    await this.attempt(async () => {
      const { values } = await api.volume(`${path}/labels`, { signal });
      this.viewer.editor ? this.viewer.editor.adopt(values) : this.open(this.openId);
      this.viewer.update();
    });
  }

  /** Sets the label, or with none discards the review. Either can empty or restore the outline. */
  async review(label) {
    const { signal } = this.#opening;
    const { id, found, revision } = this.detail;
    const question = "Discard your label and corrections for this scan, and go back to the model's answer?";
    if (!label && !(await this.ask(question, "Discard"))) return;
    await this.#save(label ? "PUT" : "DELETE", `cases/${id}/review`, { query: { label: label ?? "", revision } });
    if (signal.aborted || (label && found === this.detail.found)) return;
    await this.attempt(async () => {
      if (!this.viewer.main) return this.open(id);
      if (this.detail.pens.length) this.#showLabels(await api.volume(`cases/${id}/labels`, { signal }));
    });
  }

  #showLabels(labels) {
    const { viewer } = this;
    const { id, found, revision } = this.detail;
    const save = (body) => this.#save("PATCH", `cases/${id}/labels`, { body, query: { revision } });
    viewer.main.labels = labels;
    // A stray drag must not change the next scan's outline, so a brush is put down.
    viewer.set({ editor: labels && found ? new Editor(labels, save) : null, tool: viewer.isPainting ? "crosshair" : viewer.tool });
  }

  undo() {
    this.viewer.editor?.undo();
    this.viewer.update();
  }

  redo() {
    this.viewer.editor?.redo();
    this.viewer.update();
  }

  async remove(row) {
    if (row.reviewed && !(await this.ask(`Remove ${row.name} and your review of it?`, "Remove"))) return;
    await this.attempt(() => api.request("DELETE", `cases/${row.id}`));
    await this.refresh();
  }

  async removeAll() {
    if (!(await this.ask("Remove every scan, with its result and your corrections?", "Remove all"))) return;
    await this.attempt(() => api.request("DELETE", "list"));
    await this.refresh();
  }

  get #look() {
    return { opacity: this.viewer.opacity, label: this.heatmapLabel ?? "", identify: this.identify };
  }

  /** The path and the look are those at the click, whatever opens while the file is made. */
  download(path) {
    const query = this.#look;
    this.attempt(() => this.#saving.then(() => api.download(path, query)));
  }
}

function page(room) {
  const { problem, question, list, rows } = room;
  return html`
    ${problem ? html`<p class="ts-problem" role="alert"><span>${problem}</span>
      <button aria-label="Close the message" @click=${() => room.set({ problem: "" })}>${icon("close")}</button></p>` : nothing}
    ${!list ? nothing : !rows.length ? welcome(room) : html`<div class="ts-desk">
      ${workList(room)} ${answer(room)} ${room.viewer.element} ${findings(room)}
    </div>`}
    <dialog class="ts-question" @close=${(event) => question.resolve(event.target.returnValue === "yes")}>
      <form method="dialog">
        <p>${question?.text}</p>
        <div class="ts-buttons"><button value="no" autofocus>Cancel</button><button class="ts-primary" value="yes">${question?.yes}</button></div>
      </form>
    </dialog>
    ${shortcuts()}
  `;
}
