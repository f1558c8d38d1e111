import assert from "node:assert/strict";
import { test } from "node:test";

import { closeMarkdown } from "../src/browser.js";

const TABLE = "| a | b |\n|---|---|\n";
const changed = {
  "Some **bo": "Some **bo**",
  "Some **bold *": "Some **bold**",
  "Some **bold and _it": "Some **bold and _it_**",
  "Some **": "Some",
  "Run `acme *de": "Run `acme *de`",
  "Run `": "Run ",
  "See [the do": "See ",
  "See [the docs](https://exa": "See the docs",
  "See **[it](https://example.com/a_(b": "See **it**",
  "Code:\n``": "Code:\n",
  "Code:\n```py": "Code:\n",
  "```py\nx = 1\n``": "```py\nx = 1\n",
  "A list:\n-": "A list:\n",
  "A list:\n- **": "A list:\n",
  "Times:\n\n| a | b": "Times:\n\n",
  "Times:\n\n| a | b |\n|--": "Times:\n\n",
  [`${TABLE}| **1`]: `${TABLE}| **1**`,
};
const kept = [
  "Plain words ",
  "2 * 3, 2*3, snake_case and items[0",
  "An escaped \\* star and [a link](https://example.com) end",
  "```py\nx = [a, **b",
  "1. Step\n   ~~~\n   | a `b",
  "````\n```\n**b",
  `${TABLE}| 1 | 2`,
];

test("what is half-written is closed, or waits", () => {
  for (const [draft, shown] of Object.entries(changed)) assert.equal(closeMarkdown(draft), shown);
});

test("what only looks like markup is kept", () => {
  for (const draft of kept) assert.equal(closeMarkdown(draft), draft);
});
