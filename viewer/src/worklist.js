// The list of scans.
import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { repeat } from "lit-html/directives/repeat.js";
import { icon } from "./icons.js";
import { pickers, skipped } from "./intake.js";

const byText = (field) => (a, b) => (a[field] ?? "").localeCompare(b[field] ?? "", undefined, { numeric: true });
const isDoubtful = (row) => row.doubtful && !row.reviewed;
const ORDERS = {
  "": ["As added", () => 0],
  doubt: ["Doubtful first", (a, b) => isDoubtful(b) - isDoubtful(a)],
  finding: ["Likeliest finding first", (a, b) => b.finding - a.finding],
  name: ["By name", byText("name")],
  date: ["By date", byText("date")],
};

/** The rows in view. The open scan stays among them, so that the marked row is always the open one. */
export function listed({ rows, openId, filter: { status, label, order } }) {
  const hasStatus = (row) => ({ "": true, reviewed: row.reviewed, unreviewed: !row.reviewed })[status] ?? row.status === status;
  return rows.filter((row) => row.id === openId || (hasStatus(row) && (!label || row.label === label))).sort(ORDERS[order][1]);
}

export function openNeighbour(room, by) {
  const rows = listed(room);
  const row = rows[rows.indexOf(room.row) + by];
  if (row) room.open(row.id);
}

export function openNextDoubtful(room) {
  const rows = listed(room);
  const place = rows.indexOf(room.row);
  const row = [...rows.slice(place + 1), ...rows.slice(0, place)].find(isDoubtful);
  if (row) room.open(row.id);
}

export const badge = (row) => html`<span class="ts-badge" data-status=${row.reviewed ? "reviewed" : row.status}>${row.statusWord}</span>`;

export function workList(room) {
  const { rows, list, filter, settings } = room;
  const shown = listed(room);
  const waiting = rows.filter((row) => row.status === "waiting").length;
  const doubtful = rows.filter(isDoubtful).length;
  const counted = (options, field) => options.map(([value, name]) => [value, `${name} (${rows.filter((row) => row[field] === value).length})`]);
  const choose = (name, title, options) => html`<select aria-label=${title} @change=${({ target }) => room.set({ filter: { ...filter, [name]: target.value } })}>
    ${options.map(([value, text]) => html`<option value=${value} .selected=${live(filter[name] === value)}>${text}</option>`)}
  </select>`;
  const file = (kind, title, isReady = true) =>
    html`<button ?disabled=${!isReady} @click=${() => room.download(`files/${kind}`)}>${icon("download")}${title}</button>`;
  return html`<section class="ts-list" aria-label="Work list">
    ${pickers(room)}
    <header>
      <h2>${shown.length < rows.length ? `${shown.length} of ` : ""}${rows.length} ${rows.length > 1 ? "scans" : "scan"}</h2>
      ${waiting ? html`<span class="ts-hint ts-progress" role="status">${waiting} to analyse</span>`
      : doubtful && rows.length > 1 ? html`<button class="ts-link" title="Key N" @click=${() => openNextDoubtful(room)}>Next doubtful (${doubtful})</button>` : nothing}
    </header>
    ${rows.length > 1 ? html`<div class="ts-filters">
      ${choose("status", "Filter by status", [["", "Any status"], ...counted(settings.statuses, "status"), ["reviewed", "Reviewed"], ["unreviewed", "Not reviewed"]])}
      ${choose("label", "Filter by label", [["", "Any label"], ...counted(settings.labels, "label")])}
      ${choose("order", "Order", Object.entries(ORDERS).map(([value, [text]]) => [value, text]))}
    </div>` : nothing}
    <ul class="ts-rows" @keydown=${(event) => onKey(room, event)}>${repeat(shown, (row) => row.id, (row) => line(room, row))}</ul>
    ${skipped("Files that are not scans", list.skipped)}
    <div class="ts-buttons ts-small">
      ${file("csv", "All as CSV", !waiting)} ${file("json", "All as JSON", !waiting)}
      ${file("dataset", "Reviewed set", rows.some((row) => row.reviewed))}
      <button @click=${() => room.removeAll()}>${icon("close")}Remove all</button>
    </div>
  </section>`;
}

function line(room, row) {
  const isOpen = row.id === room.openId;
  const tabindex = isOpen ? 0 : -1;
  return html`<li aria-current=${isOpen}>
    <button class="ts-row" tabindex=${tabindex} @click=${() => row.id === room.openId || room.open(row.id)}>
      <bdi class="ts-name">${row.name}</bdi>
      <span class="ts-hint" ?hidden=${!row.facts.length}>${row.facts.join(" · ")}</span>
      <span>${badge(row)} ${row.summary}</span>
    </button>
    <button class="ts-remove" tabindex=${tabindex} aria-label="Remove ${row.name}" title="Remove" @click=${() => room.remove(row)}>${icon("close")}</button>
  </li>`;
}

async function onKey(room, event) {
  const rows = listed(room);
  const actions = {
    ArrowDown: () => openNeighbour(room, 1),
    ArrowUp: () => openNeighbour(room, -1),
    Home: () => room.open(rows[0].id),
    End: () => room.open(rows.at(-1).id),
    Delete: () => room.remove(room.row),
  };
  if (!actions[event.key]) return;
  event.preventDefault();
  await actions[event.key]();
  room.element.querySelector("[aria-current=true] .ts-row")?.focus();
}
