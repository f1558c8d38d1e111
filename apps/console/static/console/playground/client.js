// The same browser client as an app's, pointed at the admin's proxy.
import { BrowserClient } from "../../formation-client/browser.js";
import { byId, csrfHeader } from "../chat/dom.js";

const NORMAL_CLOSURE = 1000;

export const page = byId("playground").dataset;
export const urlOf = (name) => page.proxyUrl.replace("CHAT", name);
export const addressOf = (name) => `?connection=${page.connection}&chat=${name}`;

export const client = new BrowserClient({ headers: csrfHeader, fetch: fetchOrOpenSocket });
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

/** A stream comes over a WebSocket, which takes none of the browser's six connections. See `PlaygroundSocket`. */
function fetchOrOpenSocket(url, request) {
  const { operation, after_sequence } = JSON.parse(request.body);
  if (operation !== "stream") return fetch(url, request);
  const path = `${page.socketPath}${after_sequence}/`;
  const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
  request.signal.addEventListener("abort", () => socket.close());
  return new Promise((resolve, reject) => {
    const body = new ReadableStream({
      start(stream) {
        socket.onmessage = ({ data }) => {
          const message = JSON.parse(data);
          if (message.status) resolve(new Response(body, message));
          else stream.enqueue(new TextEncoder().encode(message.body));
        };
        const end = (isWhole) => {
          socket.onclose = socket.onmessage = null;
          const error = new TypeError("The socket closed.");
          reject(error);
          if (isWhole) stream.close();
          else stream.error(error);
        };
        // Not `wasClean`, which can be false although the server's last word has arrived.
        socket.onclose = ({ code }) => end(code === NORMAL_CLOSURE);
        // A dead link would take a long time to close.
        request.signal.addEventListener("abort", () => socket.onclose && end(false));
      },
    });
  });
}
