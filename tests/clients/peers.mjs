// Runs the guides' own code with the real `useChat` and `HttpAgent`, for peers.py.
// Reads commands as JSON lines, and prints a line each time that a page shows something new.
import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

import { isFinished, textOf } from "formation-client/browser";
import { createElement } from "react";
import renderer from "react-test-renderer";

import { openThread } from "./agent.mjs";
import * as feedRoute from "./feed-route.mjs";
import { openChat } from "./page.mjs";
import * as routes from "./route.mjs";
import * as holdRoutes from "./route-hold.mjs";
import * as resumeRoutes from "./route-resume.mjs";
import * as sdk6 from "./sdk6/use-formation-chat.mjs";
import * as sdk7 from "./sdk7/use-formation-chat.mjs";

setMaxListeners(0);
const { DJANGO_URL, COOKIE, CSRF_TOKEN } = process.env;

async function serve(handlers) {
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const body = method === "POST" ? incoming : undefined;
    const request = new Request(`http://127.0.0.1${url}`, { method, headers, body, duplex: "half" });
    const response = await handlers[method](request, { params: { key: url.split("/").at(-1) } });
    outgoing.writeHead(response.status, [...response.headers]);
    const source = response.body ? Readable.fromWeb(response.body) : [];
    await pipeline(source, outgoing).catch(() => {}); // The page may leave first.
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

const useChatPage = (sdk) => async (id, show) => {
  const history = await sdk.loadHistory(id);
  let chat;
  function Page() {
    chat = sdk.useFormationChat(id, history);
    const ended = { completed: "ready", cancelled: "stopped" }[chat.messages.at(-1)?.metadata?.status];
    const status = chat.status === "ready" ? (chat.messages.length ? (ended ?? "resuming") : "ready") : chat.status;
    show(
      status,
      chat.messages.map(({ parts }) => parts.map((part) => part.text ?? "").join("")),
    );
  }
  const root = renderer.create(createElement(Page));
  while (!chat) await new Promise((resolve) => setTimeout(resolve, 5));
  return { send: (text) => chat.sendMessage({ text }), stop: () => chat.stop(), close: () => root.unmount() };
};

async function agentPage(id, show) {
  const thread = openThread(id, CSRF_TOKEN);
  const report = (status) => (update) =>
    show(
      status(update),
      update.messages.map(({ content }) => content),
    );
  thread.agent.subscribe({
    onMessagesChanged: report(() => "streaming"),
    onRunErrorEvent: report(() => "error"),
    onRunFinishedEvent: report(({ event }) => (event.outcome.type === "cancelled" ? "stopped" : "ready")),
  });
  thread.load();
  return { ...thread, close: () => thread.agent.abortRun() };
}

function clientPage(id, show) {
  const render = ({ messages, runs }) => {
    const ended = { cancelled: "stopped", failed: "error" }[runs.at(-1)?.status] ?? "ready";
    show(runs.every(isFinished) ? ended : "streaming", messages.map(textOf));
  };
  return openChat(id, CSRF_TOKEN, render, (message) => show(message, []));
}

const KINDS = {
  sdk7: { origin: await serve(routes), open: useChatPage(sdk7) },
  sdk6: { origin: await serve(resumeRoutes), open: useChatPage(sdk6) },
  held6: { origin: await serve(holdRoutes), open: useChatPage(sdk6) },
  mismatched6: { origin: await serve(routes), open: useChatPage(sdk6) },
  agui: { origin: DJANGO_URL, open: agentPage },
  django: { origin: DJANGO_URL, open: clientPage },
  node: { origin: await serve(feedRoute), open: clientPage },
};

// What a browser would do: resolve a path against the page, send cookies, and drop connections on leaving.
// A page's id, `<kind>_<name>`, is in every request that it makes.
const pages = new Map();
const { fetch } = globalThis;
globalThis.fetch = (url, init = {}) => {
  if (!String(url).startsWith("/")) return fetch(url, init);
  const [id, kind] = new RegExp(`(${Object.keys(KINDS).join("|")})_[a-z]+`).exec(`${url} ${init.body}`);
  const headers = { ...Object.fromEntries(new Headers(init.headers)), cookie: COOKIE };
  const request = new AbortController();
  for (const signal of [init.signal, pages.get(id).leaving.signal]) {
    signal?.addEventListener("abort", () => request.abort());
  }
  return fetch(KINDS[kind].origin + url, { ...init, headers, signal: request.signal });
};

function leave(id) {
  const page = pages.get(id);
  page?.leaving.abort();
  page?.controls.close();
  pages.delete(id);
}

async function open(id) {
  leave(id);
  const page = { leaving: new AbortController() };
  pages.set(id, page);
  const show = (status, texts) => {
    if (!page.leaving.signal.aborted)
      console.log(JSON.stringify({ id, status, texts: texts.filter(Boolean) }));
  };
  console.log(JSON.stringify({ id, status: "loading", texts: [] }));
  page.controls = await KINDS[id.split("_")[0]].open(id, show);
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, action, text } = JSON.parse(line);
  if (action === "open") await open(id);
  else if (action === "leave") leave(id);
  else pages.get(id).controls[action](text);
}
process.exit();
