// The open scan's answer, measurements, review and downloads. Their words come from the server.
import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { icon } from "./icons.js";
import { skipped } from "./intake.js";
import { badge } from "./worklist.js";

export function answer(room) {
  const { row, detail } = room;
  if (!row) return nothing;
  const shown = detail ?? row;
  const bar = ({ label, name, share, percent, hasEvidence, isTop }) => html`<button class=${isTop ? "ts-top" : ""} ?disabled=${!hasEvidence}
    title=${hasEvidence ? "Show the evidence for this class" : nothing} aria-pressed=${hasEvidence ? room.heatmapLabel === label : nothing}
    @click=${() => room.showEvidence(label)}>
    <span>${name}</span> <i><i style="width: ${100 * share}%"></i></i> <span>${percent}</span>
  </button>`;
  return html`<section class="ts-answer" data-status=${shown.reviewed ? "reviewed" : shown.status} aria-label="Answer" aria-live="polite">
    <p class="ts-hint">${badge(shown)} <bdi>${shown.name}</bdi>${shown.facts.map((fact) => html` · <span>${fact}</span>`)}</p>
    <h2>${shown.answer}</h2>
    ${detail?.reasons.map((reason) => html`<p>${reason}</p>`)}
    ${detail?.bars.length ? html`<div class="ts-bars" role="group" aria-label="The model's probabilities">${detail.bars.map(bar)}</div>` : nothing}
    ${detail?.limit ? html`<p class="ts-hint">${detail.limit}</p>` : nothing}
  </section>`;
}

export function findings(room) {
  const { detail } = room;
  if (!detail) return nothing;
  const file = ([kind, title]) => html`<button @click=${() => room.download(`cases/${detail.id}/files/${kind}`)}>${icon("download")}${title}</button>`;
  const isOtherSeries = detail.series.length > 1 && room.series !== detail.shown;
  return html`<section class="ts-findings" aria-label="Findings">
    ${isOtherSeries ? html`<p class="ts-note">Looking at this series does not change the study's answer.
      <button class="ts-link" @click=${() => room.analyseAlone()}>Analyse it alone</button></p>` : nothing}
    ${detail.label ? review(room) : nothing} ${detail.measurements ? measurements(room) : nothing} ${dates(room)}
    <section>
      <h3>Downloads</h3>
      <div class="ts-buttons ts-small ts-files">${detail.files.map(file)}</div>
      ${room.rows.some((row) => row.isPrivate) ? html`<label class="ts-hint">
        <input type="checkbox" .checked=${live(room.identify)} @change=${({ target }) => room.set({ identify: target.checked })} />
        Identify the patient in downloads</label>` : nothing}
    </section>
    ${skipped("Skipped", detail.skipped)}
    <section class="ts-hint">${detail.notes.map((note) => html`<p>${note}</p>`)}</section>
    <p><button class="ts-link" popovertarget="ts-keys">Keyboard shortcuts</button></p>
  </section>`;
}

function review(room) {
  const { detail, settings } = room;
  const option = ([label, name]) => html`<option value=${label} .selected=${live(detail.label === label)}>${name}</option>`;
  return html`<section>
    <h3>Your review</h3>
    <div class="ts-buttons">
      <select aria-label="Label" @change=${({ target }) => room.review(target.value)}>
        ${settings.labels.map(option)}
      </select>
      ${detail.accepted ? nothing : html`<button class="ts-primary" title="Key A" @click=${() => room.review(detail.label)}>${icon("check")}Accept</button>`}
      ${detail.reviewed ? html`<button @click=${() => room.review(null)}>${icon("reset")}Discard</button>` : nothing}
    </div>
  </section>`;
}

function measurements(room) {
  const { volumes, lesions, note } = room.detail.measurements;
  const lesion = (each, place) => html`<li>
    <button class="ts-row" title="Go to this lesion" @click=${() => goToLesion(room, place)}>
      <b>Lesion ${place + 1}</b> <span>${each.facts.join(" · ")}</span>
    </button>
    <button class="ts-remove" aria-label="Dismiss lesion ${place + 1}" title="Dismiss" @click=${() => room.dismiss(each)}>${icon("close")}</button>
  </li>`;
  return html`<section class="ts-measurements">
    <h3>Measurements</h3>
    ${pairs(volumes)}
    <ul class="ts-rows">${lesions.map(lesion)}</ul>
    ${note ? html`<p class="ts-hint">${note}</p>` : nothing}
  </section>`;
}

const pairs = (entries) => (entries.length ? html`<dl>${entries.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>` : nothing);

/** Goes to a lesion, or else to the one after the last that was visited. */
export function goToLesion({ detail, viewer }, place) {
  const lesions = detail.measurements?.lesions ?? [];
  place ??= (lesions.findIndex((lesion) => String(lesion.place) === String(viewer.place)) + 1) % lesions.length;
  if (!viewer.frame || !lesions[place]) return;
  viewer.goTo(lesions[place].place);
  viewer.element.scrollIntoView({ block: "nearest" });
}

function dates(room) {
  const { row, comparison } = room;
  const others = room.rows.filter((other) => other !== row && other.comparable);
  if (!row?.comparable || !others.length) return nothing;
  const groups = Map.groupBy(others, (other) => (row.subject && other.subject === row.subject ? "The same patient" : "Other scans"));
  const option = (other) =>
    html`<option value=${other.id} .selected=${live(comparison?.otherId === other.id)}>${[other.name, other.date].filter(Boolean).join(" · ")}</option>`;
  return html`<section class="ts-change">
    <h3>Change over time</h3>
    <select aria-label="Compare with" @change=${({ target }) => room.compareWith(target.value)}>
      <option value="" .selected=${live(!comparison)}>${comparison ? "Stop comparing" : "Compare with…"}</option>
      ${[...groups].sort().reverse().map(([title, rows]) => html`<optgroup label=${title}>${rows.map(option)}</optgroup>`)}
    </select>
    ${!comparison ? nothing
    : comparison.refusal ? html`<p class="ts-note">${comparison.refusal}</p>`
    : !comparison.captions ? html`<p class="ts-hint ts-progress" role="status">Registering</p>`
    : html`${comparison.warnings.map((text) => html`<p class="ts-note">${text}</p>`)}
      ${comparison.totals.map((text) => html`<p>${text}</p>`)} ${pairs(comparison.changes)}`}
  </section>`;
}
