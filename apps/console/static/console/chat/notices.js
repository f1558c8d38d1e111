import { byId } from "./dom.js";

/** By cause, so that each notice goes when its cause does. The newest is shown. */
const problems = new Map();

export function showProblem(cause, text) {
  if (problems.get(cause) === text) return;
  problems.delete(cause);
  problems.set(cause, text);
  draw();
}

export function clearProblems(...causes) {
  if (causes.filter((cause) => problems.delete(cause)).length) draw();
}

function draw() {
  Object.assign(byId("problem"), { textContent: [...problems.values()].at(-1), hidden: !problems.size });
}

/** @param {"live" | "reconnecting" | "closed"} state */
export function showLink(state) {
  const badge = byId("link-state");
  badge.dataset.state = state;
  badge.textContent = state[0].toUpperCase() + state.slice(1);
}
