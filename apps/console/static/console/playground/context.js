// The JSON that goes with each message, as an app's `context` would.
import { byId } from "../chat/dom.js";
import { clearProblems, showProblem } from "../chat/notices.js";
import { remembered } from "./client.js";

const box = byId("context");
const kept = remembered("context", "");

function parse() {
  if (!box.value.trim()) return { context: undefined };
  try {
    const context = JSON.parse(box.value);
    if (context?.constructor === Object) return { context };
    return { fault: 'It must be a JSON object, such as {"plan": "pro"}.' };
  } catch (error) {
    return { fault: `${error.message}.` };
  }
}

/** `{ context }`, or nothing after saying what is wrong with it. */
export function readContext() {
  const { context, fault } = parse();
  if (!fault) return { context };
  showProblem("context", `Not sent. Mend the context under Settings: ${fault}`);
}

function draw() {
  const { context, fault } = parse();
  box.ariaInvalid = Boolean(fault);
  byId("has-context").hidden = !context;
  if (!fault) clearProblems("context");
}

box.value = kept.read();
box.addEventListener("input", () => (kept.write(box.value), draw()));
draw();
