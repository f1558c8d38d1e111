import assert from "node:assert/strict";
import { test } from "node:test";

import { chatRoutes, SIGN_IN } from "../src/ai-sdk.js";
import { chunksOf, errorOf, get, post, question, said, state, upstream } from "./upstream.js";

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
