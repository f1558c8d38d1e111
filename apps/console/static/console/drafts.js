// Edits that are not saved yet. They outlast Back, a change of tab and a login, and a test or trial saves them first.

const KEY = `draft:${document.body.dataset.user}:${location.pathname}`;
const form = document.querySelector("form[data-edits]");
const refused = form?.dataset.edits === "refused";

const isBox = (control) => control.type === "checkbox" || control.type === "radio";
const stateOf = (control) => (isBox(control) ? control.checked : control.value);

function isEdited(control) {
  if (isBox(control)) return control.checked !== control.defaultChecked;
  if (control.options) return control.selectedIndex !== Math.max([...control.options].findIndex((option) => option.defaultSelected), 0);
  return control.value !== control.defaultValue;
}

const controls = () => [...form.querySelectorAll("input:not([type=hidden]), select, textarea")];
const keyOf = (control) => (isBox(control) ? `${control.name} ${control.value}` : control.name);
const fingerprintOf = (control) => form.elements[`shown-${control.name}`] ?? {};
const controlOf = (key) => controls().find((control) => keyOf(control) === key);
// Controls that the browser must not remember either hold secrets.
const isSecret = (control) => control.matches("[type=password], [autocomplete=off]");

/**
 * With the fingerprint of the value that was edited, so that a change made meanwhile is still a conflict.
 * `earlier` edits count too: a refused form shows them as its defaults, and another tab may have no control for them.
 */
function keep(when, earlier) {
  const unsaved = new Set(refused ? earlier.map(([key]) => key) : []);
  const edited = controls().filter((control) => (isEdited(control) || unsaved.has(keyOf(control))) && !isSecret(control));
  const edits = [
    ...edited.map((control) => [keyOf(control), stateOf(control), fingerprintOf(control).value]),
    ...earlier.filter(([key]) => !controlOf(key)),
  ];
  if (edits.length) sessionStorage.setItem(KEY, JSON.stringify({ when, edits }));
}

function restore(edits) {
  for (const [key, state, fingerprint] of edits) {
    const control = controlOf(key);
    if (!control || stateOf(control) === state) continue;
    control[isBox(control) ? "checked" : "value"] = state;
    fingerprintOf(control).value = fingerprint;
    control.closest("details")?.setAttribute("open", "");
    document.getElementById("restored").hidden = false;
  }
}

const stored = (key) => JSON.parse(sessionStorage.getItem(key));
const owe = (key) => stored(key) && sessionStorage.setItem(key, JSON.stringify({ ...stored(key), when: "always" }));

/** A save that reached a page of the admin is over. One that met the login page, or an error, is owed its edits. */
function settleSubmitted() {
  for (const key of Object.keys(sessionStorage)) {
    if (!key.startsWith("draft:") || stored(key).when !== "unless saved") continue;
    if (document.body.matches(".plain") || (refused && key === KEY)) owe(key);
    else sessionStorage.removeItem(key);
  }
}

/** `data-saves-first`: a link or a button that must act on what the form shows. */
function saveFirst(event) {
  const button = event.target.closest("[data-saves-first]");
  if (!button || !isUnsaved()) return;
  event.preventDefault();
  const next = button.form ? ["_then_post", button.form.getAttribute("action")] : ["_then_get", button.getAttribute("href")];
  form.addEventListener("formdata", ({ formData }) => formData.set(...next), { once: true });
  form.requestSubmit();
}

const isUnsaved = () => refused || controls().some(isEdited);

function label() {
  for (const button of document.querySelectorAll("[data-saves-first]")) {
    const text = (button.dataset.savesFirst ||= button.lastChild.data);
    button.lastChild.data = isUnsaved() ? `Save and ${text.toLowerCase()}` : text;
  }
}

settleSubmitted();
if (form) {
  const draft = stored(KEY);
  sessionStorage.removeItem(KEY);
  const wentBack = performance.getEntriesByType("navigation")[0].type === "back_forward";
  const earlier = draft && (draft.when === "always" || wentBack) ? draft.edits : [];
  // So that Back and a reload ask for the form, and do not post it again.
  if (refused) history.replaceState(null, "", location.href);
  else restore(earlier);
  label();

  let when = "on Back";
  form.addEventListener("input", label);
  addEventListener("submit", ({ target, defaultPrevented }) => {
    // The page's other buttons, such as Dismiss, lead back to it.
    if (!defaultPrevented && target.closest("main")) when = target === form ? "unless saved" : "always";
  });
  addEventListener("click", (event) => {
    if (event.target.matches(".tabs a")) when = "always";
    saveFirst(event);
  });
  addEventListener("pagehide", () => keep(when, earlier), { once: true });
  // Back from the cache, the page reloads itself.
  addEventListener("pageshow", ({ persisted }) => persisted && owe(KEY));
}
