export type Id = string | number | bigint;
/** @typedef {string | number | bigint} Id An integer counts as its decimal string. */
/** @param {object} others What is left of the options once the known ones are taken out. */
export declare function refuseOthers(others: object): void;
/** An option that is a value, or a function that gives one. @param {unknown} option @param {unknown[]} given @returns {Promise<any>} */
export declare const valueOf: (option: unknown, ...given: unknown[]) => Promise<any>;
/**
 * JSON would turn an invalid date into null, which means that none was given. As text, Formation refuses it.
 * @param {Date | string | null | undefined} moment
 */
export declare const asTime: (moment: Date | string | null | undefined) => string | null | undefined;
/**
 * Anything but an exact integer stays as it is, for Formation to judge.
 * @template T @param {T} id @returns {Exclude<T, number | bigint> | string}
 */
export declare function asId<T>(id: T): Exclude<T, number | bigint> | string;
