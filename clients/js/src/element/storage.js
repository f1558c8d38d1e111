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
