import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { chatRoutes, SIGN_IN } from "../src/ai-sdk.js";
import { BrowserClient, Formation, MAX_FILE_BYTES, proxy } from "../src/index.js";

/** Opens a conversation on a loopback server that gives `replies` in turn. A string is a stream left open. */
async function upstream(t, ...replies) {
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

const post = (body, init) =>
  new Request("http://127.0.0.1/api/chat", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: typeof body === "string" ? body : JSON.stringify(body),
    ...init,
  });
const get = (path) => new Request(`http://127.0.0.1/api/chat/${path}`);
const errorOf = async (response) => [response.status, (await response.json()).error.code];
const chunksOf = async (response) =>
  Array.from((await response.text()).matchAll(/^data: (\{.*)$/gm), ([, chunk]) => JSON.parse(chunk));

const SUBSCRIBE = { operation: "stream", after_sequence: 0 };
const said = (id, text) => ({ id, runId: "r", parts: [{ id: "text", kind: "text", text }] });
const asked = { ...said("message:q", "Hello"), runId: undefined, actor: { kind: "user" } };
const state = (status, ...messages) => ({
  sequence: 1,
  messages: [asked, ...messages],
  runs: [{ id: "r", status, messageId: "message:q" }],
  inputs: [],
});
const question = { id: "q", role: "user", parts: [{ type: "text", text: "Hi" }] };

test("a proxy with tools offers them, and takes their results but no decision", async (t) => {
  const { chat, bodies } = await upstream(t, {}, {}, {}, {});
  const tools = [{ name: "selection", description: "Reads it.", parameters: { type: "object" } }];
  const pageWith = (options) =>
    new BrowserClient({ fetch: (url, init) => proxy(new Request(url, init), chat, options) }).conversation(
      "http://127.0.0.1/feed",
    );
  const page = pageWith({ clientTools: async () => tools, allow: ["replaces"] });
  await assert.rejects(pageWith({}).respond("i", { value: 1 }), { code: "not_allowed" });
  await assert.rejects(page.respond("i", { approved: true }), { code: "not_allowed" });
  for (const answer of [{}, { approved: false, value: null }])
    await assert.rejects(page.respond("i", answer), /exactly one/);
  await page.send("Hi", { replaces: "p" });
  for (const answer of [{ value: null }, { value: undefined }, { error: "No." }])
    await page.respond("i", answer);
  assert.deepEqual(bodies.shift().client_tools, tools);
  assert.deepEqual(
    bodies.map(({ value, error }) => [value, error]),
    [
      [null, undefined],
      [null, undefined],
      [undefined, "No."],
    ],
  );
});

test("a credential belongs to an actor, and no page can store one", async (t) => {
  const { formation, chat, bodies } = await upstream(t, {}, {});
  for (const operation of ["put_credential", "delete_credential"])
    assert.deepEqual(await errorOf(await proxy(post({ operation }), chat)), [400, "invalid_request"]);
  await formation.putCredential({ actorId: 7, source: "crm", token: "t", expiresAt: new Date(0) });
  await formation.deleteCredential({ actorId: 7, source: "crm" });
  const own = { actor_id: "7", source: "crm" };
  assert.deepEqual(bodies, [
    { ...own, operation: "put_credential", token: "t", expires_at: "1970-01-01T00:00:00.000Z" },
    { ...own, operation: "delete_credential" },
  ]);
});

test("the session says what is allowed, and tells users apart", async (t) => {
  const { formation } = await upstream(t);
  const ask = async (key, actorId) =>
    (await proxy(get("k?session"), formation.conversation({ key, actorId }), { allow: ["rate"] })).json();
  const [first, again, other] = [await ask("a", 7), await ask("b", "7"), await ask("a", 8)];
  assert.deepEqual([first.allow, first.user], [["rate"], again.user]);
  assert.notEqual(first.user, other.user);
});

test("the proxy takes the actor from the app, and refuses any other field by name", async (t) => {
  const { chat, bodies } = await upstream(t, {});
  const send = { operation: "send", message_id: "q", text: "Hi" };
  for (const name of [
    "actor_id",
    "conversation_key",
    "actor_name",
    "audience",
    "context",
    "replace",
    "role",
    "client_tools",
  ]) {
    const response = await proxy(post({ ...send, [name]: "x" }), chat);
    assert.deepEqual([response.status, (await response.json()).error.message.split(":")[0]], [400, name]);
  }
  assert.equal((await proxy(post(send), chat)).status, 202);
  assert.deepEqual(bodies, [{ message_id: "q", text: "Hi", conversation_key: "7:k", actor_id: "7" }]);
});

test("a page cannot post, pause or choose a role, whatever is allowed", async (t) => {
  const { chat, bodies } = await upstream(t, { run_id: null }, state("completed"));
  const allow = ["rename", "erase", "respond", "rate", "replaces", "if_busy", "attachments"];
  const routes = chatRoutes({ conversation: () => chat, allow });
  for (const serve of [(request) => proxy(request, chat, { allow }), routes]) {
    const fetch = (url, init) => serve(new Request(url, init));
    const page = new BrowserClient({ fetch }).conversation("http://127.0.0.1/api/chat/k");
    for (const call of [
      () => page.post([{ role: "staff", text: "Hi" }]),
      () => page.pause(),
      () => page.resume(),
      () => page.send("Hi", { role: "app" }),
    ])
      await assert.rejects(call, { code: "invalid_request" });
  }
  for (const name of ["post", "pause", "role"])
    await assert.rejects(proxy(post(SUBSCRIBE), chat, { allow: [name] }), TypeError);
  for (const role of ["app", "staff", "system", "assistant"]) {
    const response = await routes(post({ id: "k", messages: [{ ...question, role }] }));
    assert.deepEqual(await errorOf(response), [400, "invalid_request"]);
  }
  assert.deepEqual(bodies, []);
  await chunksOf(await routes(post({ id: "k", role: "app", messages: [question] })));
  assert.deepEqual(bodies[0], { message_id: "q", text: "Hi", conversation_key: "7:k", actor_id: "7" });
});

test("an integer id or key is sent as its decimal string", async (t) => {
  const { formation, bodies } = await upstream(t, {});
  await formation.conversation({ key: 2n ** 60n, actorId: 7 }).send("Hi", { messageId: 2, replaces: 0 });
  assert.deepEqual(bodies, [
    { message_id: "2", text: "Hi", replaces: "0", conversation_key: "1152921504606846976", actor_id: "7" },
  ]);
});

test("a misspelt option is an error that names it, and nothing is sent", async (t) => {
  const { url, formation, chat, bodies } = await upstream(t);
  const typo = { typo: 1 };
  for (const call of [
    () => new Formation({ url, installId: "install", secret: "secret", ...typo }),
    () => new BrowserClient(typo),
    () => formation.conversation({ key: "k", actorId: "7", ...typo }),
    () => formation.conversations({ actorId: "7" }, typo),
    () => formation.scope(typo),
    () => chat.rate("reply:q", "up", typo),
    () => proxy(post(SUBSCRIBE), chat, typo),
    () => chatRoutes({ conversation: () => chat, ...typo }),
    () => chat.post([typo]),
    ...["erase", "pause", "resume", "snapshot", "subscribe", "watch"].map((name) => () => chat[name](typo)),
    ...["send", "upload", "readFile", "respond", "rename", "stop", "follow", "reply"].map(
      (name) => () => chat[name]("x", typo),
    ),
  ])
    await assert.rejects(async () => call(), { name: "TypeError", message: /"typo"/ });
  assert.deepEqual(bodies, []);
});

test("the proxy refuses a bad request before anything is sent", async (t) => {
  const { chat, bodies } = await upstream(t);
  const form = post(SUBSCRIBE, { headers: { "content-type": "text/plain" } });
  for (const request of [post("{"), post("null"), post({ operation: "toString" }), form]) {
    assert.deepEqual(await errorOf(await proxy(request, chat)), [400, "invalid_request"]);
  }
  assert.deepEqual(await errorOf(await proxy(post(" ".repeat(2 ** 20 + 1)), chat)), [413, "too_large"]);
  assert.deepEqual(bodies, []);
});

test("the proxy keeps a refusal's status, code and Retry-After", async (t) => {
  const error = { code: "too_many_streams", message: "Wait." };
  const { chat } = await upstream(t, { status: 429, headers: { "retry-after": "3" }, error });
  const response = await proxy(post(SUBSCRIBE), chat);
  assert.equal(response.headers.get("retry-after"), "3");
  assert.deepEqual(await errorOf(response), [429, "too_many_streams"]);
});

test("the proxy passes each new operation only where the app allows it", async (t) => {
  const operations = ["list", "rename", "erase", "respond", "rate"];
  const names = [...operations, "replaces", "if_busy", "attachments"];
  const { chat, bodies } = await upstream(t, ...names.map(() => ({ conversations: [] })));
  for (const name of names) {
    const body = operations.includes(name) ? { operation: name } : { operation: "send", [name]: "x" };
    const others = { allow: names.filter((each) => each !== name), keyPrefix: "7:" };
    assert.deepEqual(await errorOf(await proxy(post(body), chat, others)), [403, "not_allowed"]);
    assert.ok((await proxy(post(body), chat, { allow: [name], keyPrefix: "7:" })).ok);
  }
  assert.equal(bodies.length, names.length);
});

test("the proxy keeps a list to the app's prefix, and strips it", async (t) => {
  const { chat, bodies } = await upstream(t, { conversations: [{ conversation_key: "7:7:k" }] });
  const list = () => post({ operation: "list" });
  await assert.rejects(proxy(list(), chat, { allow: ["list"] }), /keyPrefix/);
  const response = await proxy(list(), chat, { allow: ["list"], keyPrefix: "7:" });
  assert.deepEqual(await response.json(), { conversations: [{ conversation_key: "7:k" }] });
  assert.deepEqual(bodies, [{ operation: "list_conversations", actor_id: "7", key_prefix: "7:" }]);
});

test("a page's files pass where the app allows them, within its limit, and never as a page", async (t) => {
  const file = (type) => ({ headers: { "content-type": type, "content-disposition": "attachment" } });
  const loginPage = {};
  const { chat, bodies } = await upstream(
    t,
    { attachment_id: "f" },
    file("image/png"),
    file("image/svg+xml"),
    loginPage,
  );
  const bytes = Buffer.from(Array.from({ length: 2 ** 20 }, (_, i) => i % 251));
  const options = { allow: ["attachments"], maxFileBytes: bytes.length };
  const open = (options) =>
    new BrowserClient({ fetch: (url, init) => proxy(new Request(url, init), chat, options) }).conversation(
      "http://127.0.0.1/feed?key=k",
    );
  const page = open(options);
  const url = page.fileUrl("f");

  await assert.rejects(open({}).upload(new Blob(["a"])), { code: "not_allowed" });
  assert.deepEqual(await errorOf(await proxy(new Request(url), chat)), [403, "not_allowed"]);
  for (const parts of [[bytes, "a"], [new Uint8Array(MAX_FILE_BYTES + 1)]])
    await assert.rejects(page.upload(new Blob(parts)), { code: "too_large" });
  assert.equal(bodies.length, 0);

  assert.equal(await page.upload(new File([bytes], "build.LOG")), "f");
  assert.equal(bodies[0].name, "build.LOG");
  assert.ok(bytes.equals(Buffer.from(bodies[0].data, "base64")));
  assert.equal((await page.readFile("f")).type, "image/png");
  const { headers } = await proxy(new Request(url), chat, options);
  assert.equal(bodies[2].attachment_id, "f");
  assert.deepEqual(
    ["content-type", "content-disposition", "x-content-type-options"].map((name) => headers.get(name)),
    ["application/octet-stream", "attachment", "nosniff"],
  );
  assert.match(headers.get("content-security-policy"), /sandbox/);
  await assert.rejects(page.readFile("f"), { code: "unexpected_response" });
});

test("a stream ends when its user has logged out", async (t) => {
  const authorized = async () => false;
  const proxied = await upstream(t, ": open\n\n");
  const { chat } = await upstream(t, state("running"), state("running"), ": open\n\n");
  const [relayed, chunks] = await Promise.all([
    proxy(post(SUBSCRIBE), proxied.chat, { authorized }).then((response) => response.text()),
    chatRoutes({ conversation: () => chat, authorized })(get("k/stream")).then(chunksOf),
  ]);
  assert.match(relayed, /event: resnapshot/);
  assert.equal(chunks.at(-1).errorText, "Log in first.");
  await proxied.hungUp;
});

test("an answer that waits for a stream is logged, once for many refusals", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const full = { status: 429, error: { code: "too_many_streams", message: "Wait." } };
  const gone = { status: 410, error: { code: "cursor_expired", message: "Gone." } };
  const { routes } = await upstream(
    t,
    state("running"),
    state("running"),
    full,
    full,
    gone,
    state("completed"),
  );
  assert.equal((await chunksOf(await routes(get("k/stream")))).at(-1).type, "finish");
  assert.equal(warn.mock.callCount(), 1);
  assert.match(warn.mock.calls[0].arguments[0], /MESH_GENERIC_MAX_STREAMS_PER_INSTALL/);
});

for (const [how, leave] of Object.entries({
  "cancels the body": ({ response }) => response.body.cancel(),
  "aborts the request": ({ abort }) => abort.abort(),
})) {
  test(`the proxy hangs up when the browser's leaving ${how}`, async (t) => {
    const seen = await upstream(t, ": open\n\n");
    const abort = new AbortController();
    const request = post(SUBSCRIBE, { signal: abort.signal });
    const response = await proxy(request, seen.chat);
    assert.equal(seen.formation.size, 1);
    await leave({ response, abort });
    await seen.hungUp;
    assert.deepEqual([seen.formation.size, request.bodyUsed], [0, true]);
  });
}

test("the chat routes refuse a stranger, a file and an unknown path", async (t) => {
  const { routes, bodies } = await upstream(t);
  const file = { ...question, parts: [{ type: "file" }] };
  assert.deepEqual(await errorOf(await chatRoutes({ conversation() {} })(get("k"))), [
    401,
    "unauthenticated",
  ]);
  assert.deepEqual(await errorOf(await routes(post({ id: "k", messages: [file] }))), [
    400,
    "invalid_request",
  ]);
  const crossSite = post({ id: "k", messages: [question] }, { headers: { "content-type": "text/plain" } });
  assert.deepEqual(await errorOf(await routes(crossSite)), [400, "invalid_request"]);
  assert.deepEqual(await errorOf(await routes(get("%"))), [400, "invalid_request"]);
  assert.deepEqual(await errorOf(await routes(get("k/other"))), [404, "not_found"]);
  assert.deepEqual(bodies, []);
});

test("useChat's files need the app's leave and keep its limit, and a link is not fetched", async (t) => {
  const { url, chat, routes, bodies } = await upstream(t);
  const allowing = chatRoutes({ conversation: () => chat, allow: ["attachments"], maxFileBytes: 2 });
  const sending = (...urls) =>
    post({ id: "k", messages: [{ ...question, parts: urls.map((url) => ({ type: "file", url })) }] });
  assert.deepEqual(await errorOf(await routes(sending("data:,Hi"))), [400, "invalid_request"]);
  assert.deepEqual(await errorOf(await routes(get("k?attachment=f"))), [403, "not_allowed"]);
  assert.deepEqual(await errorOf(await allowing(sending("data:,Hi", "data:,Hi!"))), [413, "too_large"]);
  for (const urls of [[url], ["data:;base64,S"], Array(11).fill("data:,Hi")])
    assert.deepEqual(await errorOf(await allowing(sending(...urls))), [400, "invalid_request"]);
  assert.deepEqual(bodies, []);
});

test("an empty chat has nothing to resume", async (t) => {
  const { routes } = await upstream(t, { sequence: 0, messages: [], runs: [] });
  assert.equal((await routes(get("k/stream"))).status, 204);
});

test("an answer that cannot go on ends in an error, not a bare end of the body", async (t) => {
  const running = state("running", said("reply:q", "He"));
  const lost = { status: 403, error: { code: "feed_unavailable", message: "No feed." } };
  const { routes, formation } = await upstream(t, running, running, lost, running, running, ": open\n\n");
  assert.equal((await chunksOf(await routes(get("k/stream")))).at(-1).errorText, "No feed.");
  const response = await routes(get("k/stream"));
  await formation.close();
  assert.match((await chunksOf(response)).at(-1).errorText, /interrupted/);
});

test("progress is a data part, in history and after a replaced draft alike", async (t) => {
  const progress = said("progress:1", "Looking");
  const running = state("running", progress, said("reply:q", "Draft"));
  const completed = state("completed", progress, said("reply:q", "Final"));
  const control = "event: resnapshot\ndata: {}\n\n";
  const { routes } = await upstream(t, running, running, control, completed, completed);
  const part = { type: "data-progress", id: "progress:1", data: { text: "Looking" } };
  const chunks = await chunksOf(await routes(get("k/stream")));
  assert.deepEqual(chunks[chunks.findIndex(({ type }) => type === "reset-step") + 1], part);
  const [, { parts }] = await (await routes(get("k"))).json();
  assert.deepEqual(parts, [part, { type: "text", text: "Final", state: "done" }]);
});

test("an edit in a tab whose message was removed elsewhere asks nothing", async (t) => {
  const { routes, bodies } = await upstream(t, conflict, state("completed"));
  const response = await routes(post({ id: "k", messageId: "old", messages: [{ ...question, id: "old" }] }));
  assert.deepEqual([await errorOf(response), bodies.length], [[409, "message_conflict"], 2]);
});

const duplicate = { run_id: "r", duplicate: true };
const conflict = { status: 409, error: { code: "message_conflict" } };
const noRewrite = { status: 403, error: { code: "capability_disabled" } };
for (const [name, trigger, replies, status] of [
  ["a repeated send asks nothing new", "submit-message", [duplicate], 200],
  [
    "regenerating an answer under way asks nothing new",
    "regenerate-message",
    [duplicate, state("running")],
    200,
  ],
  [
    "without rewrite, a retry follows an answer that waits",
    "regenerate-message",
    [duplicate, state("waiting_input"), noRewrite],
    200,
  ],
  [
    "without rewrite, regenerating a finished answer is refused",
    "regenerate-message",
    [duplicate, state("failed"), noRewrite],
    403,
  ],
  ["without rewrite, an edit is refused", "submit-message", [conflict, state("completed"), noRewrite], 403],
]) {
  test(name, async (t) => {
    const { routes, bodies } = await upstream(t, ...replies, state("completed"));
    const response = await routes(post({ id: "k", trigger, messages: [question] }));
    await response.text();
    const asked = bodies.flatMap((body) => (body.replaces ? [] : (body.message_id ?? [])));
    assert.deepEqual([response.status, asked], [status, ["q"]]);
  });
}

const answering = (part) => ({
  id: "k",
  messages: [
    question,
    { id: "reply:q", role: "assistant", metadata: { runId: "r", status: "waiting_input" }, parts: [part] },
  ],
});

test("a sign-in opens again after a wrong code", async (t) => {
  const input = { id: "i", runId: "r", kind: "sign_in", status: "pending", source: "crm", url: "/in" };
  const refused = { status: 400, error: { code: "invalid_request", message: "Wrong code." } };
  const { routes, bodies } = await upstream(t, refused, { ...state("waiting_input"), inputs: [input] });
  const part = {
    type: "dynamic-tool",
    toolName: SIGN_IN,
    toolCallId: "i",
    state: "output-available",
    output: "x",
  };
  const chunks = await chunksOf(await routes(post(answering(part))));
  assert.equal(bodies[0].value, "x");
  assert.deepEqual(chunks.find(({ type }) => type === "tool-input-available").input, {
    source: "crm",
    url: "/in",
    error: "Wrong code.",
  });
});

test("an answer for a message that was edited away is refused, or useChat would repeat it for ever", async (t) => {
  const { routes } = await upstream(t, { status: 404, error: { code: "not_found", message: "No input." } });
  const part = { type: "tool-ask", toolCallId: "i", state: "output-available", output: 1 };
  assert.deepEqual(await errorOf(await routes(post(answering(part)))), [409, "message_conflict"]);
});
