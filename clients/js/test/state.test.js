import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { OutOfStep, reduce } from "../src/state.js";

const frozen = (_, value) => Object.freeze(value);
const cases = JSON.parse(readFileSync(new URL("../../reducer-cases.json", import.meta.url), "utf8"), frozen);

for (const { name, before, events, after } of cases) {
  test(name, () => {
    if (after === "out of step") assert.throws(() => events.reduce(reduce, before), OutOfStep);
    else assert.deepEqual(events.reduce(reduce, before), after);
  });
}
