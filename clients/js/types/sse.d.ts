/**
 * Splits server-sent events out of text. A frame that the connection cut short is never yielded.
 * @param {AsyncIterable<string>} chunks
 * @returns {AsyncGenerator<{ event: string, data: string }>}
 */
export declare function frames(chunks: AsyncIterable<string>): AsyncGenerator<{
    event: string;
    data: string;
}>;
export declare const SSE_HEADERS: {
    "content-type": string;
    "cache-control": string;
    "x-accel-buffering": string;
};
