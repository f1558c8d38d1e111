// What to tell the operator when a request fails.
import { clearProblems, showProblem } from "../chat/notices.js";
import { sayItIsOff, showAsOff, SWITCHES } from "./switches.js";

const EXPLANATIONS = {
  agent_disabled: "This agent is disabled. Enable it on its page.",
  already_decided: "That call was already decided, or has expired.",
  feed_unavailable: "This chat was revoked, or used a tool source that you may no longer see. Start a new chat.",
  no_access: "You are logged out, or no longer have access to this connection. Reload the page.",
  not_found: "That message is no longer in this chat.",
  unexpected_response: "You are logged out. Reload the page.",
};

export function explanationOf({ code, status, message, transient }) {
  if (code !== "http_error") return EXPLANATIONS[code] ?? message;
  return transient || status === 413 ? message : EXPLANATIONS.no_access;
}

/** A notice that the server is out of reach lasts until it is back. Any other lasts until the next request. */
export function explain(error, cause = error.transient ? "link" : "request", advice = "") {
  const off = { commands_disabled: "commands_enabled", capability_disabled: /"(\w+)"/.exec(error.message)?.[1] }[error.code];
  if (!off) return showProblem(cause, `${explanationOf(error)} ${advice}`.trim());
  showAsOff(off);
  sayItIsOff(off);
}

export const clearRefusals = () => clearProblems("link", "request", "send", "files", ...SWITCHES);

/** Does what the operator asked for, and says why if that fails. */
export async function attempt(request) {
  clearRefusals();
  try {
    await request();
  } catch (error) {
    explain(error);
  }
}
