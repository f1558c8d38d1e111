import assert from "node:assert/strict";
import { test } from "node:test";

import { chatRoutes } from "../src/ai-sdk.js";
import { BrowserClient, Formation, MAX_FILE_BYTES, proxy } from "../src/index.js";
import { chunksOf, errorOf, get, post, question, state, upstream } from "./upstream.js";

const SUBSCRIBE = { operation: "stream", after_sequence: 0 };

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
