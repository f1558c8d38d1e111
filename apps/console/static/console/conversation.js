import { reduce } from "../formation-client/browser.js";
import { showLink, showProblem } from "./chat/notices.js";
import { earlier, FIRST_WINDOW, NOTHING, show } from "./chat/transcript.js";

const NO_ACCESS = 4403;
const card = document.getElementById("conversation");
const { socketPath } = card.dataset;

let limit = FIRST_WINDOW;
let failures = 0;
let socket;

function connect() {
  let state;
  socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}${socketPath}${limit}/`);
  socket.onmessage = ({ data }) => {
    const { snapshot, events } = JSON.parse(data);
    try {
      state = snapshot ?? events.reduce((before, event) => reduce(before, event), state);
    } catch {
      return widen(); // The event concerns a message that is older than those shown.
    }
    failures = 0;
    showLink("live");
    show(state);
  };
  socket.onclose = ({ code }) => {
    if (!card.isConnected) return;
    if (code === NO_ACCESS) {
      show(NOTHING);
      showLink("closed");
      showProblem("feed", "This conversation was erased, or you no longer have access to it.");
    } else {
      showLink("reconnecting");
      setTimeout(connect, Math.min(250 * 2 ** failures++, 10_000));
    }
  };
}

function widen() {
  limit *= 2;
  socket.close();
}

earlier.addEventListener("click", widen);
connect();
