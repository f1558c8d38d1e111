// A tool source's checkboxes: shown from the last listing at once, and brought up to date without losing a click.

const list = document.querySelector("[data-tools]");
const offerAll = list.closest("form").elements.offer_all;
const boxes = () => [...list.querySelectorAll("[type=checkbox]")];
const key = (box) => `${box.name} ${box.value}`;
const offerEach = () => boxes().forEach((box) => (box.checked ||= box.name === "allowed_tools"));

offerAll.addEventListener("change", () => offerAll.checked && offerEach());
list.addEventListener("change", ({ target }) => {
  if (target.name === "allowed_tools" && !target.checked) offerAll.checked = false;
});

try {
  const response = await fetch(list.dataset.tools, { redirect: "error" });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const html = await response.text();
  const edited = boxes().filter((box) => box.checked !== "stored" in box.dataset);
  const clicks = new Map(edited.map((box) => [key(box), box.checked]));
  const focused = list.contains(document.activeElement) && key(document.activeElement);
  const seen = new Set(boxes().map(key));
  const ticked = edited.filter((box) => box.checked);
  list.innerHTML = html;
  // A tick stays even if its tool has gone: saving it then holds back whichever tool took its place.
  const listed = new Set(boxes().map(key));
  list.querySelector("ul").append(...ticked.filter((box) => !listed.has(key(box))).map((box) => box.closest("li")));
  const choosing = !offerAll.checked && list.querySelector("[data-offers-all]");
  for (const box of boxes()) {
    const unchosen = choosing && box.name === "allowed_tools" && !seen.has(key(box));
    box.checked = clicks.get(key(box)) ?? (box.checked && !unchosen);
    if (key(box) === focused) box.focus({ preventScroll: true });
  }
} catch {
  list.querySelector("[role=status]").textContent = "The server’s present tools did not load. Reload the page.";
}
