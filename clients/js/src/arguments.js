// What a caller passes in. JavaScript would drop a misspelt option without a word.

/** @typedef {string | number | bigint} Id An integer counts as its decimal string. */

/** @param {object} others What is left of the options once the known ones are taken out. */
export function refuseOthers(others) {
  const [name] = Object.keys(others);
  if (name !== undefined) throw new TypeError(`There is no option "${name}".`);
}

/** An option that is a value, or a function that gives one. @param {unknown} option @param {unknown[]} given @returns {Promise<any>} */
export const valueOf = async (option, ...given) => (typeof option === "function" ? option(...given) : option);

/**
 * JSON would turn an invalid date into null, which means that none was given. As text, Formation refuses it.
 * @param {Date | string | null | undefined} moment
 */
export const asTime = (moment) => (moment instanceof Date ? (moment.toJSON() ?? String(moment)) : moment);

/**
 * Anything but an exact integer stays as it is, for Formation to judge.
 * @template T @param {T} id @returns {Exclude<T, number | bigint> | string}
 */
export function asId(id) {
  return typeof id === "bigint" || Number.isSafeInteger(id) ? String(id) : /** @type {any} */ (id);
}
