import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";

import { expectedError, Scope, success } from "../src/lifecycle.js";

const DONE = { done: true, value: undefined };
const CANCELLED = { done: false, value: { kind: "cancelled" } };

function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

const aborted = (signal) =>
  new Promise((_, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
  });

/** A source that yields `outcomes`, then ends or waits for its signal, and counts all that happens to it. */
function probe(outcomes, { endless = false, cleanUp = () => {} } = {}) {
  const seen = { starts: 0, pulls: 0, returns: 0, cleanups: 0 };
  async function* produce(signal) {
    try {
      for (const outcome of outcomes) {
        seen.pulls++;
        if (outcome instanceof Error) throw outcome;
        yield outcome;
      }
      if (endless) await aborted(signal);
    } finally {
      await cleanUp();
      seen.cleanups++;
    }
  }
  seen.source = ({ signal }) => {
    seen.starts++;
    seen.signal = signal;
    const iterator = produce(signal);
    const counted = { next: () => iterator.next(), return: () => (seen.returns++, iterator.return()) };
    return { [Symbol.asyncIterator]: () => counted };
  };
  return seen;
}

async function collect(stream) {
  const outcomes = [];
  for await (const outcome of stream) outcomes.push(outcome);
  return outcomes;
}

function owners() {
  const failures = [];
  const root = new Scope({ onFailure: (failure) => failures.push(failure) });
  const scopeAbort = new AbortController();
  const abort = new AbortController();
  return { root, scope: new Scope({ parent: root, signal: scopeAbort.signal }), failures, abort, scopeAbort };
}

const CLOSERS = {
  "return()": ({ stream }) => stream.return(),
  disposal: ({ stream }) => stream[Symbol.asyncDispose](),
  "its signal": ({ abort }) => abort.abort(),
  "its scope's signal": ({ scopeAbort }) => scopeAbort.abort(),
  "its scope": ({ scope }) => scope[Symbol.asyncDispose](),
  "the root": ({ root }) => root.close(),
};

function opened(seen) {
  const world = owners();
  return { ...world, stream: world.scope.stream(seen.source, world.abort) };
}

test("a stream is cold and unowned until the first next()", async () => {
  const seen = probe([success(1)]);
  const { stream, scope } = opened(seen);
  stream[Symbol.asyncIterator]();
  await turn();
  assert.deepEqual([seen.starts, scope.size], [0, 0]);
  await stream.next();
  assert.deepEqual([seen.starts, scope.size], [1, 1]);
});

test("each call makes an independent stream", async () => {
  const seen = probe([success(1), success(2)]);
  const { scope } = owners();
  const both = await Promise.all([collect(scope.stream(seen.source)), collect(scope.stream(seen.source))]);
  assert.deepEqual(both, Array(2).fill([success(1), success(2)]));
  assert.equal(seen.starts, 2);
});

test("a stream can be iterated only once", async () => {
  const { stream } = opened(probe([success(1)]));
  await collect(stream);
  await assert.rejects(collect(stream), /only once/);
});

test("a concurrent next() is rejected and the first is unharmed", async () => {
  const { stream } = opened(probe([success(1)]));
  const first = stream.next();
  await assert.rejects(stream.next(), /one consumer/);
  assert.deepEqual((await first).value, success(1));
});

test("the source is asked for one outcome per next(), and none ahead", async () => {
  const seen = probe([success(1), success(2), success(3)]);
  const { stream } = opened(seen);
  for (const pulls of [1, 2]) {
    await stream.next();
    await turn();
    assert.equal(seen.pulls, pulls);
  }
});

test("a natural end has no terminal outcome and cleans up once", async () => {
  const seen = probe([success(1), success(2)]);
  const { stream, scope, abort } = opened(seen);
  assert.deepEqual(await collect(stream), [success(1), success(2)]);
  assert.deepEqual([seen.returns, seen.cleanups, seen.signal.aborted, scope.size], [1, 1, true, 0]);
  assert.equal(getEventListeners(abort.signal, "abort").length, 0);
});

for (const terminal of [
  expectedError("no"),
  { kind: "unexpectedFailure", failure: { id: "from-below" } },
  { kind: "cancelled" },
]) {
  test(`${terminal.kind} is terminal, and the source is returned with no further read`, async () => {
    const seen = probe([terminal, success("unseen")]);
    const { stream, scope } = opened(seen);
    assert.deepEqual((await stream.next()).value, terminal);
    await turn();
    assert.deepEqual([seen.pulls, seen.returns, seen.cleanups, scope.size], [1, 1, 1, 0]);
    assert.deepEqual(await stream.next(), DONE);
  });
}

const bug = new Error("bug");
for (const [when, source] of Object.entries({
  "as it starts": () => {
    throw bug;
  },
  "in an async start": () => Promise.reject(bug),
  "in next()": probe([bug]).source,
})) {
  test(`a source that throws ${when} gives an unexpected failure, reported once`, async () => {
    const { scope, failures } = owners();
    const outcomes = await collect(scope.stream(source));
    assert.deepEqual(outcomes, [{ kind: "unexpectedFailure", failure: failures[0] }]);
    assert.deepEqual([failures.length, failures[0].cause, scope.size], [1, bug, 0]);
    assert.match(failures[0].id, /^[0-9a-f]{32}$/);
  });
}

test("a diagnostic hook that throws changes no outcome", async (t) => {
  t.mock.method(console, "error", () => {});
  const root = new Scope({ onFailure: () => assert.fail("broken hook") });
  const [outcome] = await collect(root.stream(probe([bug]).source));
  assert.equal(outcome.failure.cause, bug);
});

test("break cleans up once, before the loop is left", async () => {
  const seen = probe([success(1), success(2)], { cleanUp: turn });
  const { stream, scope } = opened(seen);
  for await (const _ of stream) break;
  assert.deepEqual([seen.returns, seen.cleanups, seen.signal.aborted, scope.size], [1, 1, true, 0]);
});

for (const [closer, close] of Object.entries(CLOSERS)) {
  test(`closed by ${closer} before it starts, a stream ends without running its source`, async () => {
    const seen = probe([success(1)]);
    const world = opened(seen);
    close(world);
    assert.deepEqual(await collect(world.stream), []);
    assert.deepEqual([seen.starts, world.scope.size], [0, 0]);
  });

  test(`closed by ${closer} during a read, a stream is cancelled and cleans up once`, async () => {
    const seen = probe([], { endless: true, cleanUp: turn });
    const world = opened(seen);
    const read = world.stream.next();
    await turn();
    close(world);
    assert.deepEqual(await read, CANCELLED);
    assert.deepEqual(await world.stream.next(), DONE);
    assert.deepEqual([seen.returns, seen.cleanups, world.scope.size, world.failures], [1, 1, 0, []]);
  });

  test(`closed by ${closer} between reads, a stream cleans up without being read again`, async () => {
    const seen = probe([success(1), success(2)]);
    const world = opened(seen);
    await world.stream.next();
    close(world);
    await turn();
    assert.deepEqual([seen.pulls, seen.returns, seen.cleanups, world.scope.size], [1, 1, 1, 0]);
    const byConsumer = ["return()", "disposal"].includes(closer);
    assert.deepEqual(await collect(world.stream), byConsumer ? [] : [CANCELLED.value]);
  });

  test(`a close by ${closer} that races the start waits for the iterator and returns it once`, async () => {
    const seen = probe([success(1)]);
    const start = gate();
    const world = opened({ source: async (invocation) => (await start.opened, seen.source(invocation)) });
    const read = world.stream.next();
    close(world);
    assert.deepEqual(await read, CANCELLED);
    await turn();
    assert.equal(world.scope.size, 1);
    start.open();
    await world.stream.close();
    assert.deepEqual([seen.starts, seen.pulls, seen.returns, world.scope.size], [1, 0, 1, 0]);
  });

  if (closer === "the root") continue;
  test(`closing a stream by ${closer} leaves its siblings alone`, async () => {
    const world = opened(probe([success(1)], { endless: true }));
    const home = closer.includes("scope") ? new Scope({ parent: world.root }) : world.scope;
    const sibling = home.stream(probe([success(1), success(2)]).source);
    await Promise.all([world.stream.next(), sibling.next()]);
    await close(world);
    assert.deepEqual(await collect(sibling), [success(2)]);
  });
}

test("ownership is recorded before the source runs", async () => {
  const { scope } = owners();
  const outcomes = await collect(scope.stream(() => probe([success(scope.size)]).source({})));
  assert.deepEqual(outcomes, [success(1)]);
});

test("a scope opened on a closed root starts nothing", async () => {
  const { root } = owners();
  await root.close();
  const seen = probe([success(1)]);
  assert.deepEqual(await collect(new Scope({ parent: root }).stream(seen.source)), []);
  assert.deepEqual([seen.starts, root.size], [0, 0]);
});

test("concurrent closes share one promise and one clean-up", async () => {
  const seen = probe([success(1)], { cleanUp: turn });
  const world = opened(seen);
  await world.stream.next();
  assert.equal(world.stream.close(), world.stream[Symbol.asyncDispose]());
  assert.equal(world.scope.close(), world.scope.close());
  await Promise.all(Object.values(CLOSERS).map((close) => close(world)));
  assert.deepEqual([seen.returns, seen.cleanups, world.root.size], [1, 1, 0]);
});

test("a close waits for a source that ignores its signal", async () => {
  const work = gate();
  const { root, stream } = opened({
    async *source() {
      yield success(await work.opened);
    },
  });
  stream.next();
  await turn();
  const closed = root.close().then(() => "closed");
  assert.equal(await Promise.race([closed, turn("waiting")]), "waiting");
  work.open();
  assert.equal(await closed, "closed");
});

for (const closer of ["return()", "disposal", "its scope", "the root"]) {
  for (const reading of [false, true]) {
    test(`a failed clean-up rejects a close by ${closer}, ${reading ? "during" : "after"} a read`, async () => {
      const world = opened(probe([success(1)], { endless: true, cleanUp: () => Promise.reject(bug) }));
      await world.stream.next();
      if (reading) world.stream.next();
      await turn();
      await assert.rejects(CLOSERS[closer](world), bug);
      assert.deepEqual([world.scope.size, world.failures], [0, []]);
    });
  }
}

test("failed clean-ups do not keep an owner from closing the rest", async () => {
  const { root } = owners();
  const failing = { cleanUp: () => Promise.reject(bug) };
  const probes = [failing, failing, { cleanUp: turn }].map((options) => probe([success(1)], options));
  for (const { source } of probes) await root.stream(source).next();
  await assert.rejects(root.close(), { errors: [bug, bug] });
  assert.deepEqual([probes[2].cleanups, root.size], [1, 0]);
});

test("a stream built on another passes cancellation through", async () => {
  const inner = probe([success(1)], { endless: true });
  const { scope, abort } = owners();
  const outer = scope.stream((invocation) => scope.stream(inner.source, invocation), abort);
  assert.deepEqual((await outer.next()).value, success(1));
  const read = outer.next();
  await turn();
  abort.abort();
  assert.deepEqual(await read, CANCELLED);
  await outer.close();
  assert.deepEqual([inner.signal.aborted, inner.cleanups, scope.size], [true, 1, 0]);
});

test("a failure that passes through another stream is reported only at its origin", async () => {
  const { scope, failures } = owners();
  const outer = scope.stream((invocation) => scope.stream(probe([bug]).source, invocation));
  assert.deepEqual(await collect(outer), [{ kind: "unexpectedFailure", failure: failures[0] }]);
  assert.equal(failures.length, 1);
});
