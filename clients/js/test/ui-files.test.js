import assert from "node:assert/strict";
import test from "node:test";
import { attachmentsOf } from "../src/ui-files.js";

test("an inline file keeps its charset, whether the part or its URL names it", async () => {
  const chat = { upload: async (file) => file.type };
  const parts = [
    { url: "data:text/csv;base64,6Q==", mediaType: "text/csv; charset=windows-1252" },
    { url: "data:text/csv;charset=koi8-r;base64,6Q==", mediaType: "text/csv" },
  ];
  assert.deepEqual(await attachmentsOf(chat, parts, 9), [
    "text/csv; charset=windows-1252",
    "text/csv;charset=koi8-r",
  ]);
});
