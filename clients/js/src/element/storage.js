// What outlasts a reload. A browser may refuse storage, or have none left, and the chat then works without it.

const PREFIX = "formation:";

/** @param {() => Storage} area */
const storeIn = (area) => ({
  /** @param {string} name @returns {any} */
  read(name) {
    try {
      return JSON.parse(area().getItem(PREFIX + name) ?? "null") ?? undefined;
    } catch {
      return undefined;
    }
  },
  /** @param {string} name @param {unknown} [value] With none, it is forgotten. */
  write(name, value) {
    try {
      area().removeItem(PREFIX + name);
      if (value !== undefined) area().setItem(PREFIX + name, JSON.stringify(value));
    } catch {
      // It is still on the page.
    }
  },
  /** @param {(name: string) => boolean} isOver */
  forget(isOver) {
    try {
      for (const key of Object.keys(area()))
        if (key.startsWith(PREFIX) && isOver(key.slice(PREFIX.length))) area().removeItem(key);
    } catch {
      // Then nothing was stored.
    }
  },
});

/** For a user's words, which go when the tab does. */
export const inTab = storeIn(() => sessionStorage);
/** @type {Map<string, unknown>} Only in memory. A token may come late, and a login may be renewed in another tab. */
const withheld = new Map();

/** What the names of all that is kept for a user begin with. @param {string} user */
export const prefixOf = (user) => `user:${user}:`;

/**
 * Takes the words of the proxy's last user out of the tab. They come back if that user is this page's next one.
 * @param {string} proxy @param {string | undefined} user
 */
export function handTabTo(proxy, user) {
  const last = inTab.read(`login:${proxy}`);
  if (last && last !== user)
    inTab.forget((name) => name.startsWith(prefixOf(last)) && Boolean(withheld.set(name, inTab.read(name))));
  if (!user) return;
  for (const [name, value] of withheld) if (name.startsWith(prefixOf(user))) inTab.write(name, value);
  withheld.clear();
  inTab.write(`login:${proxy}`, user);
}

const inBrowser = storeIn(() => localStorage);
const INPUT_LIFE_MS = 25 * 3600 * 1000;

/** What all tabs must know about a pending input. It holds nobody's words. */
export const marks = {
  /** @param {string} inputId @returns {string | undefined} */
  read: (inputId) => inBrowser.read(`input:${inputId}`)?.value,
  /** @param {string} inputId @param {string} value */
  write(inputId, value) {
    inBrowser.forget((name) => inBrowser.read(name)?.until < Date.now());
    inBrowser.write(`input:${inputId}`, { value, until: Date.now() + INPUT_LIFE_MS });
  },
};
