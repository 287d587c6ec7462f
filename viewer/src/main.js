// The component that app/page.py mounts. Streamlit calls it again after each run of the page.
import "./style.css";
import { listenForDrops } from "./intake.js";
import { listenForKeys } from "./keys.js";
import { Room } from "./room.js";

let room;

export default async function mount({ parentElement, data }) {
  if (!room) {
    const href = new URL(import.meta.url.replace("room.js", "room.css"));
    document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));
    room = new Room(data);
    listenForDrops(room);
    listenForKeys(room);
  }
  if (room.element.parentNode !== parentElement) parentElement.append(room.element);
}
