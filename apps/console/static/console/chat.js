// What operators see in a <formation-chat> and users do not: a link to each run, its rating, and how a delivery went.

const RUN_LINKS = { waiting_input: "Review the tool call", failed: "See why" };
const UNDELIVERED = { pending: "Not delivered yet. It will be tried again.", failed: "Not delivered.", withheld: "Not delivered: it was withheld." };

export const chat = document.querySelector("formation-chat");
const { runUrl, deliveryUrl } = chat.dataset;
/** By the slot that each fills. */
let notes = new Map();

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function runNote({ id, status, error }, { messages, inputs }) {
  const isAsking = inputs.some((input) => input.runId === id && input.status === "pending");
  const rating = !chat.src && messages.findLast((message) => message.runId === id && message.rating)?.rating;
  const text = error ? (error.reason ?? error.code) : rating ? `Rated ${rating}` : "";
  return { slot: id, text, link: (!isAsking && RUN_LINKS[status]) || "View run", href: runUrl.replace("RUN", id) };
}

function deliveryNote([slot, { id, status, error }]) {
  if (status === "pending" && !error) return { slot, text: "Delivering…" };
  return { slot, text: `${UNDELIVERED[status]} ${error}`, look: "failure", link: "View delivery", href: deliveryUrl?.replace("DELIVERY", id) };
}

function draw({ slot, text, look = "", link, href }) {
  const note = element("small", { slot, className: `note ${look}`, textContent: text && `${text} ` });
  if (href) note.append(element("a", { href, textContent: link }));
  return chat.appendChild(note);
}

chat.addEventListener("formation-state", () => {
  const { state } = chat;
  const wanted = state ? [...state.runs.map((run) => runNote(run, state)), ...Object.entries(state.undelivered ?? {}).map(deliveryNote)] : [];
  const before = notes;
  notes = new Map(wanted.map((note) => [JSON.stringify(note), before.get(JSON.stringify(note)) ?? draw(note)]));
  for (const [key, note] of before) if (!notes.has(key)) note.remove();
});
