// Runs the guides' own code with the real `useChat` and `HttpAgent`, for peers.py.
// Reads commands as JSON lines, and prints a line each time that a page shows something new.
import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

import { hasDecisionsToSend, refusalOf, SIGN_IN } from "formation-client/ai-sdk";
import { BrowserClient, filesOf, isFinished, textOf } from "formation-client/browser";
import { createElement, useReducer } from "react";
import renderer from "react-test-renderer";

import { openThread } from "./agent.mjs";
import { markdownOf } from "./draft.mjs";
import { keepLive } from "./live.mjs";
import { openChat } from "./page.mjs";
import * as sdk6 from "./sdk6/use-formation-chat.mjs";
import * as live6 from "./sdk6/use-live-chat.mjs";
import * as sdk7 from "./sdk7/use-formation-chat.mjs";
import * as live7 from "./sdk7/use-live-chat.mjs";

setMaxListeners(0);
// Leaving a page cuts its actions short.
process.on("unhandledRejection", (error) => {
  if (error?.name !== "AbortError") console.log(JSON.stringify({ id: "fault", result: error?.stack ?? error }));
});
const { DJANGO_URL } = process.env;
let COOKIE, CSRF_TOKEN;
let tests = 0;

async function serve(module) {
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const body = method === "POST" ? incoming : undefined;
    const request = new Request(`http://127.0.0.1${url}`, { method, headers, body, duplex: "half" });
    const handlers = await import(`${module}?${tests}`); // Each test has its own connection.
    const response = await handlers[method](request, { params: { key: url.split("?")[0].split("/").at(-1) } });
    outgoing.writeHead(response.status, [...response.headers]);
    const source = response.body ? Readable.fromWeb(response.body) : [];
    await pipeline(source, outgoing).catch(() => {}); // The page may leave first.
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

// A test gives a file as its name, the type that a browser would guess, and its bytes in base64.
const picked = ([name, type, data]) => new File([Buffer.from(data, "base64")], name, { type });
const codeOf = (error) => (error.payload?.error ?? error).code;
/** What an <img> or a link would get for each of a page's files. */
const downloads = (files) =>
  Promise.all(
    files.map(async ([name, type, url]) => {
      const response = await globalThis.fetch(url);
      return [name, type, Buffer.from(await response.arrayBuffer()).toString("base64")];
    }),
  );

const isLive = (id) => id.endsWith("_live");
/** The page's own tool, which answers at once. The user answers `ask`. */
const readSelection = ({ size }) => (size ? "x".repeat(size) : { selected: "tea" });

// Each page reports a status, its texts, the inputs that it offers, and `all` that it could render.
const useChatPage = (sdk, live) => async (id, show) => {
  const history = await sdk.loadHistory(id);
  let chat;
  let finishes = 0;
  const ran = [];
  const asked = () =>
    chat.messages.flatMap(({ parts }) => parts).filter(({ state }) => ["approval-requested", "input-available"].includes(state));
  const answer = (toolCallId, { value, error }) =>
    chat.addToolOutput({ toolCallId, ...(error ? { state: "output-error", errorText: error } : { output: value }) });
  function onToolCall({ toolCall: { toolCallId, toolName, input } }) {
    ran.push(toolName);
    if (toolName === "read_selection") answer(toolCallId, { value: readSelection(input) });
  }
  function Page() {
    const [, render] = useReducer(() => ({}));
    const onFinish = () => render(finishes++);
    chat = (isLive(id) ? live.useLiveChat : sdk.useFormationChat)(id, history, { onFinish, onToolCall });
    const last = chat.messages.at(-1);
    const ended = { completed: "ready", cancelled: "stopped", failed: "error" }[last?.metadata?.status];
    const endsInAnswer = last?.role === "assistant" && !last.metadata?.author;
    // The history's own inputs go for a moment when the replay begins, so a test waits for that to end.
    const waits = asked().length && (finishes && !hasDecisionsToSend(chat) ? "asking" : "resuming");
    const atRest = waits || (endsInAnswer ? (ended ?? "resuming") : "ready");
    show(
      chat.status === "ready" ? atRest : chat.status,
      chat.messages.map(({ parts }) => parts.map((part) => part.text ?? "").join("")),
      { asked: asked().map(({ input }) => input), all: chat.messages, refused: refusalOf(chat.error)?.code },
    );
  }
  const root = renderer.create(createElement(Page));
  while (!chat) await new Promise((resolve) => setTimeout(resolve, 5));
  const question = (index) => chat.messages.filter(({ role }) => role === "user").at(index);
  return {
    send: (text) => chat.sendMessage({ text }),
    // The first is uploaded ahead, and the rest go inline, as the SDK sends a FileList.
    async sendFiles(text, first, ...rest) {
      const inline = rest.map(([filename, mediaType, data]) => ({
        type: "file",
        filename,
        mediaType,
        url: `data:${mediaType};base64,${data}`,
      }));
      return chat.sendMessage({ text, files: [await chat.attach(picked(first)), ...inline] });
    },
    files: () =>
      downloads(
        chat.messages
          .flatMap(({ parts }) => parts.filter(({ type }) => type === "file"))
          .map(({ filename, mediaType, url }) => [filename, mediaType, url]),
      ),
    edit: (index, text) => chat.edit(question(index).id, text),
    regenerate: () => chat.regenerate(),
    confirm: (...decisions) =>
      asked().forEach(({ approval }, i) => chat.addToolApprovalResponse({ id: approval.id, approved: decisions[i] })),
    answer: (given) => answer(asked().find(({ type }) => type === "tool-ask").toolCallId, given),
    signIn: (code) =>
      answer(asked().find(({ toolName }) => toolName === SIGN_IN).toolCallId, code ? { value: code } : { error: "No." }),
    ran: () => ran,
    rate: (rating) => chat.rate(chat.messages.at(-1).id, rating),
    list: () => chat.list(),
    finishes: () => chat.resumeStream().then(() => finishes),
    paused: () => chat.paused,
    stop: () => chat.stop(),
    close: () => root.unmount(),
  };
};

async function agentPage(id, show) {
  const ran = [];
  const thread = openThread(id, CSRF_TOKEN, (toolCallId, name, input) => {
    ran.push(name);
    if (name === "read_selection") thread.answer(toolCallId, { value: readSelection(input) });
  });
  const unanswered = (messages) =>
    messages.flatMap(({ toolCalls = [] }) => toolCalls).filter(({ id }) => !messages.some((each) => each.toolCallId === id));
  const report = (status) => (update) => {
    const said = update.messages.filter(({ role }) => ["user", "assistant"].includes(role));
    const calls = update.outcome ? unanswered(update.messages).map((call) => JSON.parse(call.function.arguments)) : [];
    const interrupts = (update.interrupts ?? []).map(({ metadata }) => metadata.arguments ?? metadata);
    show(
      update.pendingToolCallIds?.length ? "asking" : status(update),
      said.map(({ content }) => (Array.isArray(content) ? content[0].text : content)),
      { asked: [...calls, ...interrupts], all: update.messages },
    );
  };
  thread.agent.subscribe({
    onMessagesChanged: report(() => "streaming"),
    onRunErrorEvent: report(() => "error"),
    onRunFinishedEvent: report(({ outcome }) => ({ cancelled: "stopped", interrupt: "asking" })[outcome] ?? "ready"),
  });
  thread.load();
  let paused;
  const stopWatching = isLive(id) ? keepLive(thread, CSRF_TOKEN, (is) => (paused = is)) : () => {};
  const question = (index) => thread.agent.messages.filter(({ role }) => role === "user").at(index);
  const media = ({ content }) => (Array.isArray(content) ? content.filter(({ source }) => source) : []);
  const beside = new BrowserClient({ headers: { "X-CSRFToken": CSRF_TOKEN } });
  return {
    ...thread,
    sendFiles: (text, ...files) =>
      thread.send([
        { type: "text", text },
        ...files.map(([filename, mimeType, value]) => ({
          type: mimeType.startsWith("image/") ? "image" : "document",
          source: { type: "data", value, mimeType },
          metadata: { filename },
        })),
      ]),
    files: () =>
      downloads(
        thread.agent.messages
          .flatMap(media)
          .map(({ source, metadata }) => [metadata.filename, source.mimeType, source.value]),
      ),
    edit: (index, text) => thread.edit(question(index), [{ type: "text", text }, ...media(question(index))]),
    regenerate: () => thread.regenerate(question(-1)),
    confirm: (...decisions) =>
      thread.confirm(thread.agent.pendingInterrupts.filter((_, i) => decisions[i]).map(({ id }) => id)),
    answer: (given) => thread.answer(unanswered(thread.agent.messages).find((call) => call.function.name === "ask").id, given),
    signIn: (code) => thread.signIn(thread.agent.pendingInterrupts[0].id, code),
    ran: () => ran,
    rate: (rating) => beside.conversation(`/feed/${id}`).rate(thread.agent.messages.at(-1).id, rating).then(thread.load),
    list: () => beside.conversations(`/feed/${id}`),
    paused: () => paused,
    close() {
      stopWatching();
      thread.agent.abortRun();
    },
  };
}

function clientPage(id, show) {
  let state;
  const asked = () => state.inputs.filter(({ status }) => status === "pending");
  const render = ({ messages, runs, inputs }) => {
    state = { messages, runs, inputs };
    const ended = { cancelled: "stopped", failed: "error" }[runs.at(-1)?.status] ?? "ready";
    const waits = asked().length && runs.some(({ status }) => status === "waiting_input");
    const status = waits ? "asking" : runs.every(isFinished) ? ended : "streaming";
    show(status, messages.map(markdownOf), { asked: asked().map((input) => input.arguments), all: state });
  };
  const page = openChat(id, CSRF_TOKEN, render, (message) => show(message, state.messages.map(textOf)));
  const question = (index) => state.messages.filter(({ actor }) => actor.kind === "user").at(index);
  return {
    ...page,
    sendFiles: (text, ...files) => page.send(text, files.map(picked)),
    files: () =>
      downloads(state.messages.flatMap(filesOf).map((file) => [file.name, file.mediaType, page.urlOf(file)])),
    edit: (index, text) => page.edit(question(index), text),
    regenerate: () => page.edit(question(-1), textOf(question(-1))),
    confirm: (...decisions) => Promise.all(asked().map((input, i) => page.respond(input, { approved: decisions[i] }))),
    rate: (rating) => page.rate(state.messages.at(-1), rating),
  };
}

const KINDS = {
  sdk7: { origin: await serve("./route-replace.mjs"), open: useChatPage(sdk7, live7) },
  sdk6: { origin: await serve("./route-resume.mjs"), open: useChatPage(sdk6, live6) },
  held6: { origin: await serve("./route-hold.mjs"), open: useChatPage(sdk6) },
  mismatched6: { origin: await serve("./route-replace.mjs"), open: useChatPage(sdk6) },
  agui: { origin: DJANGO_URL, open: agentPage },
  django: { origin: DJANGO_URL, open: clientPage },
  node: { origin: await serve("./feed-route.mjs"), open: clientPage },
};

// What a browser would do: resolve a path against the page, send cookies, and drop connections on leaving.
// A page's id, `<kind>_<name>`, is in every request that it makes.
const pages = new Map();
const { fetch } = globalThis;
globalThis.fetch = (url, init = {}) => {
  if (!String(url).startsWith("/")) return fetch(url, init);
  const [id, kind] = new RegExp(`(${Object.keys(KINDS).join("|")})_[a-z]+`).exec(`${url} ${init.body}`);
  const headers = { ...Object.fromEntries(new Headers(init.headers)), cookie: COOKIE };
  if (!pages.has(id)) return new Promise(() => {}); // A page that has been left runs no further.
  const request = new AbortController();
  for (const signal of [init.signal, pages.get(id).leaving.signal]) {
    signal?.addEventListener("abort", () => request.abort());
  }
  const send = () => fetch(KINDS[kind].origin + url, { ...init, headers, signal: request.signal });
  const held = init.method === "POST" && pages.get(id).holds.shift();
  return held ? sendSlowly(send, held, request.signal) : send();
};

/**
 * A slow network: a part of the page's next POST waits for `release`.
 * That is the `request`, the `response`, its body from the first `input`, or the body's `end`.
 */
function hold(page, part) {
  const held = { part, released: new Promise((resolve) => (page.release = resolve)) };
  const reached = new Promise((resolve) => (held.reach = () => resolve(true)));
  page.controls.holding = () => reached;
  page.holds.push(held);
}

async function sendSlowly(send, { part, released, reach }, signal) {
  async function waitAt(point) {
    if (point !== part) return;
    reach();
    if (!signal.aborted) await Promise.race([released, once(signal, "abort")]);
    signal.throwIfAborted();
  }
  await waitAt("request");
  const response = await send();
  await waitAt("response");
  const slow = new TransformStream({
    async transform(text, controller) {
      if (/"interrupt"|"tool-input-available"/.test(text)) await waitAt("input");
      controller.enqueue(text);
    },
    flush: () => waitAt("end"),
  });
  const body = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(slow);
  return new Response(body.pipeThrough(new TextEncoderStream()), response);
}

function leave(id) {
  const page = pages.get(id);
  page?.leaving.abort();
  page?.controls.close();
  pages.delete(id);
}

async function open(id) {
  leave(id);
  const page = { leaving: new AbortController(), holds: [] };
  pages.set(id, page);
  const show = (status, texts, more) => {
    if (!page.leaving.signal.aborted)
      console.log(JSON.stringify({ id, status, texts: texts.filter(Boolean), ...more }));
  };
  console.log(JSON.stringify({ id, status: "loading", texts: [] }));
  page.controls = await KINDS[id.split("_")[0]].open(id, show);
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, action, args } = JSON.parse(line);
  const report = (result) => console.log(JSON.stringify({ id, result }));
  if (action === "begin") {
    ({ COOKIE, CSRF_TOKEN } = Object.assign(process.env, ...args));
    report(++tests);
  } else if (action === "end") report([...pages.keys()].map(leave));
  else if (action === "open") await open(id);
  else if (action === "leave") leave(id);
  else if (action === "hold") hold(pages.get(id), ...args);
  else if (action === "release") pages.get(id).release();
  else {
    const done = Promise.resolve(pages.get(id).controls[action](...args));
    if (["list", "finishes", "files", "paused", "ran", "holding"].includes(action)) done.then(report);
    if (["sendFiles", "edit", "regenerate"].includes(action)) done.catch((error) => report(codeOf(error)));
  }
}
process.exit();
