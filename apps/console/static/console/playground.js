import { BrowserClient, isFinished } from "../formation-client/browser.js";
import { csrfHeader, earlier, FIRST_WINDOW, scrollToEnd, show, showLink, showProblem } from "./transcript.js";

const { proxyUrl, address } = document.getElementById("playground").dataset;
const [composer, text, send, stop] = ["composer", "text", "send", "stop"].map((id) => document.getElementById(id));
const chat = new BrowserClient({ headers: csrfHeader }).conversation(proxyUrl);

const EXPLANATIONS = {
  commands_disabled: "Stop is off for this connection. Turn on “Let readers stop answers”.",
  feed_unavailable: "This chat was revoked, or used a tool source that you may no longer see. Start a new chat.",
  http_error: "The server refused this, or you no longer have access to this connection. Reload the page.",
  unexpected_response: "You are logged out. Reload the page.",
};
const explain = (error) => showProblem(EXPLANATIONS[error.code] ?? error.message);

let limit = FIRST_WINDOW;
let watching;

async function watch() {
  watching?.abort();
  watching = new AbortController();
  for await (const outcome of chat.watch({ limit, signal: watching.signal, onStatus: showLink })) {
    if (outcome.kind === "success") {
      show(outcome.value);
      stop.hidden = outcome.value.runs.every(isFinished);
    } else if (outcome.kind !== "cancelled") {
      showLink("closed");
      explain(outcome.error ?? { message: "The page failed. Reload it." });
    }
  }
}

composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  const message = text.value.trim();
  if (!message || send.disabled) return;
  send.disabled = true;
  text.value = "";
  showProblem("");
  scrollToEnd();
  try {
    await chat.send(message);
  } catch (error) {
    text.value = message + text.value;
    explain(error);
  }
  send.disabled = false;
});
text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});
stop.addEventListener("click", () => chat.stop().catch(explain));
earlier.addEventListener("click", () => {
  limit *= 2;
  watch();
});

// Until now, Enter would have sent nothing.
text.disabled = send.disabled = false;
text.focus();
history.replaceState(null, "", address);
watch();
