// A user's own sign-in to a tool source. Its one-time code comes back in the page's address, or is pasted.
import { inTab, marks } from "./storage.js";

/** @import { Account, App } from "./app.js" */
/** @import { Chat } from "./chat.js" */
/** @import { Conversation } from "../conversation.js" */
/** @import { SignInInput } from "../state.js" */

const CODE_PREFIX = "fsi_";
const CODE = /fsi_[\da-f]{32}/i;

/** @param {Chat} chat @param {SignInInput} input */
export function beginSignIn(chat, { id, url }) {
  marks.write(id, chat.url);
  chat.keep("signing-in", id);
  if (/^https?:\/\//i.test(url)) open(url, "_blank", "noopener");
}

/** A whole code counts wherever it is in the text, and a damaged one at its start. @param {string} text */
export const codeIn = (text) =>
  CODE.exec(text)?.[0] ?? (text.toLowerCase().startsWith(CODE_PREFIX) ? text : undefined);

/** @param {Chat} chat @param {string} code @param {string} [inputId] */
export function useCode(chat, code, inputId) {
  const waiting = chat.pending.filter(({ kind }) => kind === "sign_in").map(({ id }) => id);
  inputId ??= waiting.find((id) => id === chat.recall("signing-in")) ?? waiting[0];
  if (inputId) present(chat.app, chat.conversation, inputId, code);
  else chat.app.change({ problem: chat.app.say("strayCode") });
}

/** Takes the code out of the address at once. The tab keeps it until someone is logged in. */
export function takeReturnedCode() {
  const url = new URL(location.href);
  const [inputId, code] = [url.searchParams.get("input_id"), url.searchParams.get("code")];
  if (!inputId || !code?.startsWith(CODE_PREFIX)) return;
  inTab.write("returned", { inputId, code });
  for (const name of ["input_id", "code"]) url.searchParams.delete(name);
  history.replaceState(history.state, "", url);
}

/** The code is presented whoever is logged in, as that voids one from a forwarded link. @param {App} app @param {Account} account */
export function finishSignIn(app, account) {
  const { inputId, code } = inTab.read("returned") ?? {};
  if (!code || !app.chat) return;
  inTab.write("returned");
  const url = marks.read(inputId) ?? app.chat.url;
  const key = decodeURIComponent(new URL(url).pathname.split("/").findLast(Boolean) ?? "");
  if (app.urlOf(key) === url && app.allows("list")) app.open(key, { replace: true });
  present(app, account.client.conversation(url), inputId, code);
}

/** @param {App} app @param {Conversation} conversation @param {string} inputId @param {string} value */
function present(app, conversation, inputId, value) {
  app.attempt(() =>
    conversation.respond(inputId, { value }).catch((error) => {
      if (![400, 404].includes(error.status)) throw error;
      app.change({ problem: app.say("wrongCode") });
    }),
  );
}
