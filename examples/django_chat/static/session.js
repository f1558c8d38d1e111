// Keeps a page from outliving the login that it was made for. Every page loads this.
const { user } = document.documentElement.dataset;

/** Empties the page at once, and lets the server say what belongs here now. */
function startAfresh() {
  document.body.replaceChildren();
  location.reload();
}

// The back/forward cache keeps a page whole, even one that was sent with `no-store`.
addEventListener("pagehide", () => document.body.replaceChildren());
addEventListener("pageshow", ({ persisted }) => persisted && startAfresh());
addEventListener("formation-logout", startAfresh);

// Each page tells the other tabs whose it is.
const logins = new BroadcastChannel("login");
logins.onmessage = ({ data }) => data !== user && startAfresh();
logins.postMessage(user);

// A login that expires keeps its unsent drafts. Log out deletes them, in every tab.
const logouts = new BroadcastChannel("logout");
logouts.onmessage = () => sessionStorage.clear();

// A double click would send the form again with a CSRF token that the first answer has replaced.
let submittedAt = -Infinity;
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - submittedAt < 3000) return event.preventDefault();
  submittedAt = event.timeStamp;
  if (event.target.id !== "logout") return;
  sessionStorage.clear();
  logouts.postMessage(null);
});
