import { reduce } from "../formation-client/browser.js";
import { clearProblems, showLink, showProblem } from "./chat/notices.js";
import { earlier, FIRST_WINDOW, NOTHING, show } from "./chat/transcript.js";
import { settle } from "./reply.js";

const NO_ACCESS = 4403;
const card = document.getElementById("conversation");
const { socketPath } = card.dataset;

let limit = FIRST_WINDOW;
let failures = 0;
let socket;
let isShutOut = false;

function connect() {
  let state;
  let backstage;
  socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}${socketPath}${limit}/`);
  socket.onmessage = ({ data }) => {
    const { snapshot, events = [], ...others } = JSON.parse(data);
    backstage = others.backstage ?? backstage;
    try {
      state = snapshot ?? events.reduce((before, event) => reduce(before, event), state);
    } catch {
      return widen(); // The event concerns a message that is older than those shown.
    }
    failures = 0;
    isShutOut = false;
    clearProblems("feed");
    showLink("live");
    if (backstage) card.toggleAttribute("data-paused", backstage.paused);
    show({ ...state, ...backstage });
    settle(state);
  };
  socket.onclose = ({ code }) => {
    if (!card.isConnected) return;
    if (code === NO_ACCESS) {
      isShutOut = true;
      show(NOTHING);
      showLink("closed");
      showProblem("feed", "This conversation was erased, or you no longer have access to it.");
    } else if (!isShutOut) showLink("reconnecting");
    // Even then, as another tab may log in again.
    setTimeout(connect, Math.min(250 * 2 ** failures++, 10_000));
  };
}

function widen() {
  limit *= 2;
  socket.close();
}

earlier.addEventListener("click", widen);
connect();
