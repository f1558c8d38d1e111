// The same browser client as an app's, pointed at the admin's proxy.
import { BrowserClient } from "../../formation-client/browser.js";
import { byId, csrfHeader } from "../chat/dom.js";
import { fetchOverSocket } from "./socket.js";

const OVER_A_SOCKET = ["stream", "upload"];

export const page = byId("playground").dataset;
export const urlOf = (name) => page.proxyUrl.replace("CHAT", name);
export const addressOf = (name) => `?connection=${page.connection}&chat=${name}`;

export const client = new BrowserClient({
  headers: csrfHeader,
  fetch: (url, request) =>
    OVER_A_SOCKET.includes(JSON.parse(request.body).operation) ? fetchOverSocket(page.socketPath, request) : fetch(url, request),
});
export const chat = client.conversation(urlOf(page.chat));

/** A value that outlasts a reload of this tab, for this operator and connection. */
export function remembered(name, initial) {
  const key = `playground:${document.body.dataset.user}:${page.connection}:${name}`;
  return {
    read: () => JSON.parse(sessionStorage.getItem(key)) ?? initial,
    write(value) {
      try {
        sessionStorage.setItem(key, JSON.stringify(value));
      } catch {
        sessionStorage.removeItem(key); // Over the quota. It is still on the page.
      }
    },
    forget: () => sessionStorage.removeItem(key),
  };
}
