// The same element as an app's, pointed at the admin's proxy. This page plays the app's backend too.
import { chat } from "./chat.js";
import { fetchOverSocket } from "./socket.js";

const OVER_A_SOCKET = ["stream", "upload"];
const ASK_USER = {
  name: "ask_user",
  description: "Asks the user a question, with choices if there are a few, and returns the answer.",
  parameters: {
    type: "object",
    properties: { question: { type: "string" }, choices: { type: "array", items: { type: "string" } } },
    required: ["question"],
  },
};

const [settings, context, asksUser] = ["settings", "context", "asks-user"].map((id) => document.getElementById(id));
const KEPT = `playground:${document.body.dataset.user}:${chat.dataset.connection}`;

function readContext() {
  try {
    const value = context.value.trim() ? JSON.parse(context.value) : undefined;
    return value === undefined || value?.constructor === Object ? { value } : { fault: 'It must be a JSON object, such as {"plan": "pro"}.' };
  } catch (error) {
    return { fault: `${error.message}.` };
  }
}

function showSettings() {
  const { value, fault } = readContext();
  context.ariaInvalid = Boolean(fault);
  document.getElementById("has-context").hidden = !value;
}

chat.fetch = async (url, request) => {
  const fields = JSON.parse(request.body ?? "{}");
  if (OVER_A_SOCKET.includes(fields.operation))
    return fetchOverSocket(new URL(url).pathname.replace("/playground/", "/live/playground/"), request);
  if (fields.operation !== "send") return fetch(url, request);
  const { value, fault } = readContext();
  if (fault) return Response.json({ error: { code: "invalid_request", message: `Mend the context under Settings: ${fault}` } }, { status: 400 });
  const client_tools = asksUser.checked ? [ASK_USER] : undefined;
  return fetch(url, { ...request, body: JSON.stringify({ ...fields, context: value, client_tools }) });
};
chat.words = {
  agent_disabled: "This agent is disabled. Enable it on its page.",
  agent_too_large: "The agent's instructions and tools do not fit the model. Shorten them, or choose a larger model.",
  awaitingApproval: "Waiting for an operator's approval.",
  capability_disabled: "That is off for this connection. Turn it on under Settings.",
  commands_disabled: "That is off for this connection. Turn on “Let readers stop answers” under Settings.",
  feed_unavailable: "This chat was revoked, or used a tool source that you may no longer see. Start a new chat.",
  paused: "This chat was handed over, so the agent does not answer. Reply or hand it back from the inbox.",
  provider_error: "The model's provider failed or refused the request.",
  unauthenticated: "You are logged out, or no longer have access to this connection. Reload the page.",
};

[context.value = "", asksUser.checked = false] = JSON.parse(sessionStorage.getItem(KEPT)) ?? [];
showSettings();
settings.addEventListener("input", () => (sessionStorage.setItem(KEPT, JSON.stringify([context.value, asksUser.checked])), showSettings()));
// A modal's backdrop takes the tap that closes it, so that nothing beneath is pressed.
let pressed;
settings.addEventListener("pointerdown", ({ target }) => (pressed = target));
settings.addEventListener("click", ({ target, detail }) => (target.id === "close-settings" || (pressed === settings && detail === 1)) && settings.close());
document.getElementById("show-settings").addEventListener("click", () => settings.showModal());
// The switches decide what the proxy allows.
new MutationObserver(() => chat.refresh()).observe(settings, { subtree: true, attributeFilter: ["aria-checked"] });
// So that a reload stays on this connection and chat.
const address = new URL(location.href);
address.searchParams.delete("agent");
for (const name of ["connection", "chat"]) address.searchParams.set(name, chat.dataset[name]);
history.replaceState(null, "", address);
