// For tests/clients/test_cut_connections.py: watches each conversation named on stdin, and prints how it ended.
import { createInterface } from "node:readline";

import { Formation, isFinished } from "../src/index.js";

const { FORMATION_URL: url, FORMATION_INSTALL_ID: installId, FORMATION_SECRET: secret } = process.env;
const formation = new Formation({ url, installId, secret, backoffMs: 1 });

createInterface({ input: process.stdin }).on("line", async (key) => {
  for await (const outcome of formation.conversation({ key, actorId: "reader" }).watch()) {
    const runs = outcome.value?.runs;
    if (runs && !runs.some(isFinished)) continue;
    console.log(JSON.stringify([key, outcome.value ?? outcome]));
    break;
  }
});
