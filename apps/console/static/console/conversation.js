// Gives the element all of a conversation, with what is hidden from its user.
import { reduce } from "../formation-client/element.js";
import { chat } from "./chat.js";
import { settle } from "./reply.js";

const NO_ACCESS = 4403;
const [card, badge, problem] = ["conversation", "link-state", "problem"].map((id) => document.getElementById(id));
const { socketPath, filesUrl } = card.dataset;

let limit = 100;
let failures = 0;
let socket;
const linked = new WeakMap();

function withFileLinks(message) {
  const link = (part) => (part.kind === "file" ? { ...part, url: `${filesUrl}?attachment=${part.attachmentId}` } : part);
  if (!linked.has(message)) linked.set(message, { ...message, parts: message.parts.map(link) });
  return linked.get(message);
}

function show(state, { hidden = [], undelivered } = {}) {
  const messages = [...state.messages];
  for (const message of hidden) {
    const before = messages.findLastIndex(({ id }) => id === message.after);
    if (before >= 0 || !(message.after || state.hasMore)) messages.splice(before + 1, 0, message);
  }
  chat.state = { ...state, messages: messages.map(withFileLinks), undelivered };
}

/** @param {"live" | "reconnecting" | "closed"} state */
function showLink(state) {
  badge.dataset.state = state;
  badge.textContent = state[0].toUpperCase() + state.slice(1);
  problem.hidden = state !== "closed";
}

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
    showLink("live");
    if (backstage) card.toggleAttribute("data-paused", backstage.paused);
    show(state, backstage);
    settle(state);
  };
  socket.onclose = ({ code }) => {
    if (!card.isConnected) return;
    if (code === NO_ACCESS) chat.state = undefined;
    showLink(code === NO_ACCESS || badge.dataset.state === "closed" ? "closed" : "reconnecting");
    // Even then, as another tab may log in again.
    setTimeout(connect, Math.min(250 * 2 ** failures++, 10_000));
  };
}

function widen() {
  limit *= 2;
  socket.close();
}

chat.words = { awaitingApproval: "Waiting for an operator's approval.", awaitingPage: "Waiting for the user's page…", queued: "Queued" };
chat.addEventListener("formation-earlier", widen);
connect();
