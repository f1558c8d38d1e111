import type { Answer, Run } from "./state.js";
import type { Drafts, PageMessage } from "./ui-messages.js";
export type Chunk = Record<string, unknown>;
/** @import { Answer, Run } from "./state.js" */
/** @import { Drafts, PageMessage } from "./ui-messages.js" */
/** @import { ShownInput } from "./ui-tools.js" */
/** @typedef {Record<string, unknown>} Chunk */
/** Turns one run's successive answers into the chunks that take a client from each to the next. */
export declare class ChunkWriter {
    #private;
    /** The response has ended with `REWRITTEN`, and nothing may follow. */
    gaveUp: boolean;
    /** @param {Drafts} drafts @param {PageMessage["parts"]} [parts] What the client has, if it continues a message. */
    constructor(drafts: Drafts, parts?: PageMessage["parts"]);
    /** @param {Answer} answer @returns {Generator<Chunk>} */
    write(answer: Answer): Generator<Chunk>;
}
/** A response's last chunk. If its run has not finished, it waits for the page. @param {Run} run @returns {Chunk} */
export declare function lastChunk({ status, error }: Run): Chunk;
