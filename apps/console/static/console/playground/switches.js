// The connection's switches. A control with `data-needs` works only while that switch is on, and otherwise names it.
import { clearProblems, showProblem } from "../chat/notices.js";
import { page } from "./client.js";

const switches = new Map(
  [...document.querySelectorAll("[data-switch]")].map((form) => [
    form.querySelector("[data-wanted]").name,
    form.querySelector("[role=switch]"),
  ]),
);

export const SWITCHES = [...switches.keys()];
export const isOn = (name) => switches.get(name).ariaChecked === "true";
export const howToTurnOn = (name) => `Turn on “${switches.get(name).textContent}” under Settings.`;

export function onSwitch(listener) {
  const observer = new MutationObserver(listener);
  for (const control of switches.values()) observer.observe(control, { attributeFilter: ["aria-checked"] });
}

/** For a switch that the server says is off, because it was changed after this page loaded. */
export function showAsOff(name) {
  switches.get(name).ariaChecked = false;
  switches.get(name).form.querySelector("[data-wanted]").value = "on";
}

export function sayItIsOff(name) {
  showProblem(name, `That is off for this connection. ${howToTurnOn(name)}`);
}

function draw() {
  page.off = SWITCHES.filter((name) => !isOn(name)).join(" ");
  clearProblems(...SWITCHES.filter(isOn));
}

function guard(event) {
  const needs = event.target.closest("[data-needs]")?.dataset.needs;
  if (!needs || isOn(needs)) return;
  event.preventDefault();
  event.stopPropagation();
  sayItIsOff(needs);
}

addEventListener("click", guard, { capture: true });
onSwitch(draw);
draw();
