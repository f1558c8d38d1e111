/**
 * Returns what to render of a reply that is still streaming, so that no markup shows and then vanishes.
 * Open emphasis and inline code are closed. A marker, link or table head waits until it is clear what it is.
 * @param {string} draft @returns {string}
 */
export declare function closeMarkdown(draft: string): string;
