// A scripted Formation, and the requests and states that the tests of the proxy and the chat routes share.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { chatRoutes } from "../src/ai-sdk.js";
import { Formation } from "../src/index.js";

/** Opens a conversation on a loopback server that gives `replies` in turn. A string is a stream left open. */
export async function upstream(t, ...replies) {
  const seen = { bodies: [] };
  const server = createServer(async (request, response) => {
    seen.bodies.push(await json(request));
    const reply = replies.shift();
    if (typeof reply === "string") {
      seen.hungUp = once(response, "close");
      response.writeHead(200, { "content-type": "text/event-stream" }).write(reply);
    } else {
      response.writeHead(reply.status ?? 200, { "content-type": "application/json", ...reply.headers });
      response.end(JSON.stringify(reply));
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const formation = new Formation({ url, installId: "install", secret: "secret" });
  const chat = formation.conversation({ key: "7:k", actorId: "7" });
  return Object.assign(seen, { url, formation, chat, routes: chatRoutes({ conversation: () => chat }) });
}

export const post = (body, init) =>
  new Request("http://127.0.0.1/api/chat", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: typeof body === "string" ? body : JSON.stringify(body),
    ...init,
  });
export const get = (path) => new Request(`http://127.0.0.1/api/chat/${path}`);
export const errorOf = async (response) => [response.status, (await response.json()).error.code];
export const chunksOf = async (response) =>
  Array.from((await response.text()).matchAll(/^data: (\{.*)$/gm), ([, chunk]) => JSON.parse(chunk));

export const said = (id, text) => ({ id, runId: "r", parts: [{ id: "text", kind: "text", text }] });
const asked = { ...said("message:q", "Hello"), runId: undefined, actor: { kind: "user" } };
export const state = (status, ...messages) => ({
  sequence: 1,
  messages: [asked, ...messages],
  runs: [{ id: "r", status, messageId: "message:q" }],
  inputs: [],
});
export const question = { id: "q", role: "user", parts: [{ type: "text", text: "Hi" }] };
