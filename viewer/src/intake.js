// Where scans come in: files, folders and the examples.
import { html, nothing } from "lit-html";
import { json, request } from "./api.js";
import { icon } from "./icons.js";

const AT_ONCE = 4;
let uploading = Promise.resolve();

/** Sends [name, File] pairs. The server looks for studies among them once all have arrived. */
function upload(room, files) {
  const send = async () => {
    room.set({ problem: "" });
    const megabytes = files.reduce((sum, [, file]) => sum + file.size, 0) / 2 ** 20;
    const { id } = await json("POST", "uploads", { query: { megabytes } });
    const waiting = files.entries();
    const stop = new AbortController();
    const cancel = () => request("DELETE", `uploads/${id}`, { keepalive: true });
    addEventListener("pagehide", cancel, { signal: stop.signal });
    const sender = async () => {
      for (const [number, [name, body]] of waiting) {
        room.set({ progress: `Sending file ${number + 1} of ${files.length}` });
        await request("PUT", `uploads/${id}`, { query: { name }, body, signal: stop.signal });
      }
    };
    try {
      await Promise.all(Array.from({ length: AT_ONCE }, sender));
    } catch (error) {
      // Part of a study could be cleared where the whole would not be.
      await cancel();
      throw new Error(`None of those files was added. ${error.message}`);
    } finally {
      stop.abort();
    }
    room.set({ progress: "Looking for scans" });
    await request("POST", `uploads/${id}`);
    await room.refresh();
  };
  if (files.length) uploading = uploading.then(() => room.attempt(send)).then(() => room.set({ progress: "" }));
}

async function* walk(entry) {
  if (entry.isFile) return yield [entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))];
  const reader = entry.createReader();
  for (let part; (part = await new Promise(reader.readEntries.bind(reader))).length; )
    for (const each of part) yield* walk(each);
}

export function listenForDrops(room) {
  const hover = (isOver) => room.element.classList.toggle("ts-dropping", isOver);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    hover(true);
  });
  addEventListener("dragleave", () => hover(false));
  addEventListener("drop", (event) => {
    event.preventDefault();
    hover(false);
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const found = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    const listed = found.map(([entry, file]) => (entry ? Array.fromAsync(walk(entry)) : [[file.name, file]]));
    room.attempt(async () => upload(room, (await Promise.all(listed)).flat()));
  });
}

export function pickers(room) {
  const chosen = ({ target }) => {
    upload(room, [...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
    target.value = "";
  };
  const pick = ({ currentTarget }) => currentTarget.nextElementSibling.click();
  return html`<div class="ts-buttons">
    <button class="ts-primary" @click=${pick}>${icon("file")}Add files</button><input type="file" multiple hidden @change=${chosen} />
    <button @click=${pick}>${icon("folder")}Add folder</button><input type="file" webkitdirectory hidden @change=${chosen} />
  </div>
  <p class="ts-hint ts-progress" role="status" ?hidden=${!room.progress}>${room.progress}</p>`;
}

/** A list of what was left out, each with its reason. */
export function skipped(title, { count, first }) {
  if (!count) return nothing;
  return html`<details class="ts-skipped">
    <summary>${title} (${count})</summary>
    <ul>
      ${first.map(([what, why]) => html`<li><bdi>${what}</bdi> <span class="ts-hint">${why}</span></li>`)}
      ${count > first.length ? html`<li>And ${count - first.length} more.</li>` : nothing}
    </ul>
  </details>`;
}

export function welcome(room) {
  const { examples, answers } = room.settings;
  const example = ({ name, caption, picture }, number) => html`<article>
    <img src=${picture} alt="" />
    <div>
      <h3>${name}</h3>
      <p class="ts-hint">${caption}</p>
      <button @click=${() => room.attempt(() => request("POST", `examples/${number}`).then(() => room.refresh()))}>Analyse this example</button>
    </div>
  </article>`;
  return html`<div class="ts-welcome">
    <section class="ts-drop">
      <h2>Drop scans here</h2>
      <p class="ts-hint">DICOM files, folders or zips · NIfTI, NRRD or MHA volumes · JPEG, PNG and other pictures</p>
      ${pickers(room)} ${skipped("Files that are not scans", room.list.skipped)}
    </section>
    <div class="ts-columns">
      <section><h3>An answer for each study</h3><p class="ts-hint">${answers} It says when it is unsure, and refuses what is not brain MRI.</p></section>
      <section><h3>The evidence</h3><p class="ts-hint">Three planes and 3D, every sequence at the same place, the outline, and Grad-CAM for each class.</p></section>
      <section><h3>Your corrections</h3><p class="ts-hint">Paint, erase and relabel. Measurements, reports and a dataset for training follow.</p></section>
    </div>
    <h2>No scan at hand? Try an example</h2>
    <div class="ts-columns">${examples.map(example)}</div>
  </div>`;
}
