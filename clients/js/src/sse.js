/**
 * Splits server-sent events out of text. A frame that the connection cut short is never yielded.
 * @param {AsyncIterable<string>} chunks
 * @returns {AsyncGenerator<{ event: string, data: string }>}
 */
export async function* frames(chunks) {
  let unfinished = "";
  let event = "";
  /** @type {string[]} */
  let data = [];
  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines.map((raw) => raw.replace(/\r$/, ""))) {
      if (line.startsWith("event:")) event = line.slice("event:".length).trim();
      else if (line.startsWith("data:")) data.push(line.slice("data:".length));
      else if (!line) {
        if (data.length) yield { event, data: data.join("\n") };
        event = "";
        data = [];
      }
    }
  }
}

export const SSE_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "private, no-store, no-transform",
  "x-accel-buffering": "no",
};
