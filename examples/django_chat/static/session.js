// Keeps a page from outliving the login that it was made for. Every page loads this.
import { element } from "./dom.js";

export const { user } = document.documentElement.dataset;

/** Empties the page at once, and lets the server say what belongs here now. */
function startAfresh() {
  document.body.replaceChildren();
  location.reload();
}

// The back/forward cache keeps a page whole, even one that was sent with `no-store`.
addEventListener("pagehide", () => document.body.replaceChildren());
addEventListener("pageshow", ({ persisted }) => persisted && startAfresh());

// Each page tells the other tabs whose it is. A hidden one holds no stream, and would learn it late.
const logins = new BroadcastChannel("login");
logins.onmessage = ({ data }) => data !== user && startAfresh();
logins.postMessage(user);

/** Leaves the page if `error` says that its login is over, and returns whether it did. */
export function leaveIfLoggedOut(error) {
  if (error.code === "unauthenticated") startAfresh();
  // Django's CSRF check, which a newer login causes. So does a bad set-up, where reloading would never end.
  else if (error.code === "http_error" && error.status === 403) {
    const link = element("a", { href: location.href }, "Your login has changed. Load this page again.");
    document.body.replaceChildren(element("main", { class: "sheet" }, link));
  } else return false;
  return true;
}

// A double click would send the form again with a CSRF token that the first answer has replaced.
let submittedAt = -Infinity;
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - submittedAt < 3000) return event.preventDefault();
  submittedAt = event.timeStamp;
  if (event.target.id === "logout") sessionStorage.clear();
});
