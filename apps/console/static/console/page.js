// What every page does. Each behaviour is asked for by a data attribute.

const REFRESH_MS = 1000;
const WATCH_MS = 2000;
const COUNT_MS = 5000;

/** `data-load`: fill the element from that URL, once it is not inside a closed <details>. */
function load(root) {
  for (const slot of root.querySelectorAll("[data-load]:not(details:not([open]) *)")) {
    const url = slot.dataset.load;
    delete slot.dataset.load;
    slot.classList.add("loaded");
    page(url).then(
      (html) => (slot.innerHTML = html),
      () => (slot.innerHTML = '<p class="notice error">This part did not load. Reload the page.</p>'),
    );
  }
}

async function page(url) {
  const response = await fetch(url, { redirect: "error" });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.text();
}

/** `data-live`: keep the element up to date until the server drops the attribute. */
async function follow(element) {
  // As the server last sent each part, without what the operator has opened since.
  const sent = new WeakMap();
  const fingerprint = (part) => part.outerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"|<svg aria-hidden.*/g, "");
  const remember = (part) => [part, ...part.querySelectorAll("[id]")].forEach((each) => sent.set(each, fingerprint(each)));
  const merge = (shown, fresh) => {
    const parts = [...fresh.children].map((part) => {
      const old = part.id && shown.querySelector(`:scope > #${CSS.escape(part.id)}`);
      if (old && "parts" in part.dataset) merge(old, part);
      else if (!old || sent.get(old) !== fingerprint(part)) return (remember(part), part);
      else old.querySelector(".when svg")?.replaceWith(part.querySelector(".when svg"));
      return old;
    });
    place(shown, parts);
  };
  remember(element);
  while (element.isConnected) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) continue;
    const html = await page(location.href).catch(() => "");
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById(element.id);
    if (!fresh) continue;
    merge(element, fresh);
    if (!("live" in fresh.dataset)) return;
  }
}

/** `data-standing`: a page with a conversation's text must not outlive it, its disclosure or the login. */
async function watch({ dataset }) {
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, WATCH_MS));
    if (document.hidden) continue;
    const response = await fetch(dataset.standingUrl, { redirect: "manual" }).catch(() => undefined);
    if (response?.status === 404) break;
    const changed = response?.ok && (await response.text().catch(() => dataset.standing)) !== dataset.standing;
    if (changed || response?.type === "opaqueredirect") return location.reload();
  }
  document.title = "Gone · Formation";
  document.getElementById("main").innerHTML =
    '<p class="notice error" id="problem" role="alert">This conversation was erased, or you no longer have access to it.</p>';
}

/** `data-count-url`: the inbox's count. The inbox itself has it in its title too, for when its tab is behind others. */
async function keepCount(count) {
  const isInbox = document.getElementById("inbox");
  const title = document.title;
  while (true) {
    if (isInbox) document.title = count.hidden ? title : `(${count.textContent}) ${title}`;
    await new Promise((resolve) => setTimeout(resolve, isInbox ? REFRESH_MS : COUNT_MS));
    if (document.hidden && !isInbox) continue;
    const response = await fetch(count.dataset.countUrl, { redirect: "manual" }).catch(() => undefined);
    if (isInbox && response?.type === "opaqueredirect") return location.reload();
    const text = response?.ok && (await response.text().catch(() => ""));
    if (text) Object.assign(count, { textContent: text, hidden: text === "0" });
  }
}

/** Make `children` the element's children, without moving those that stay: a move loses focus and selection. */
function place(parent, children) {
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** `data-switch`: post without leaving the page, which may hold unsaved edits. */
async function flip(form) {
  const request = { method: "POST", headers: { accept: "application/json" }, body: new URLSearchParams(new FormData(form)) };
  const response = await fetch(form.action, request).catch(() => undefined);
  // Posted in the ordinary way, it leads to the page that says what is wrong.
  if (response?.status !== 204) return form.submit();
  const wanted = form.querySelector("[data-wanted]");
  form.querySelector("[role=switch]").ariaChecked = wanted.value === "on";
  wanted.value = wanted.value === "on" ? "off" : "on";
  form.ariaBusy = null;
}

async function copy(button) {
  const text = button.previousElementSibling;
  // Over plain HTTP there is no clipboard API, and the selection is left for Ctrl-C.
  getSelection().selectAllChildren(text);
  await navigator.clipboard?.writeText(text.textContent);
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

addEventListener("click", ({ target }) => target.matches("[data-copy]") && copy(target));
addEventListener("toggle", ({ target }) => load(target), true);
addEventListener("change", ({ target }) => target.matches("[data-submit-on-change] select") && target.form.submit());
// A second click on a slow form, such as Rotate, must not do it twice.
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if ("switch" in form.dataset) {
    event.preventDefault();
    flip(form);
  }
});
// `data-log-out`: a login that expires keeps its unsent drafts, but this deletes them, in every tab.
const logouts = new BroadcastChannel("admin-logout");
logouts.onmessage = () => sessionStorage.clear();
document.querySelector("[data-log-out]")?.addEventListener("submit", () => (sessionStorage.clear(), logouts.postMessage(null)));
// A page from the back/forward cache shows what was true once, and its form would take a real edit for none.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// `data-on-reload`: the address that a reload or Back must use, as after the POST that showed a secret.
const safeAddress = document.querySelector("[data-on-reload]")?.href;
if (safeAddress) history.replaceState(null, "", safeAddress);
load(document);
document.querySelectorAll("[data-live]").forEach(follow);
document.querySelectorAll("[data-standing]").forEach(watch);
document.querySelectorAll("[data-count-url]").forEach(keepCount);
