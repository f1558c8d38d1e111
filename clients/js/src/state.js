// The feed's shapes, and the reducer that folds events into a snapshot.

/** @typedef {{ id: string, kind: string, text: string, format: "markdown" | "plain", streaming: boolean }} Part */
/** @typedef {{ id: string, kind: "file", attachmentId: string, name: string, mediaType: string, size: number }} FilePart */
/**
 * A link that a tool returned. `cited` says whether the reply's text holds the address.
 * @typedef {{ id: string, kind: "source", url: string, title: string, cited: boolean }} SourcePart
 */
/**
 * What a tool gave for a page to draw. Its message's text says the same in words.
 * @typedef {{ id: string, kind: "data", type: string, data: any }} DataPart
 */
/**
 * @typedef {object} Message
 * @property {string} id `message:<message id>`, `reply:<message id>`, `progress:<event id>` or `card:<id>`.
 * @property {{ id: string, kind: "user" | "agent" | "staff", name: string }} actor
 * @property {"streaming" | "complete" | "failed"} status
 * @property {Part[]} parts Other kinds of part may follow the text. `filesOf`, `sourcesOf` and `cardOf` give those.
 * @property {string} createdAt
 * @property {string} [runId] On the messages that a run wrote, and so on none that was posted.
 * @property {string} [attemptId]
 * @property {"up" | "down"} [rating]
 */
/**
 * @typedef {object} Run
 * @property {string} id
 * @property {"queued" | "running" | "waiting_input" | "completed" | "failed" | "cancelled"} status
 * @property {string} messageId The message that it answers. The feed lacks one that has the role `app`.
 * @property {{ code: string, reason?: string }} [error]
 */
/**
 * @typedef {object} ConfirmationInput A tool call that the reader is asked to confirm.
 * @property {string} id
 * @property {string} runId
 * @property {string} [after] The id of the last card or progress notice that the run had shown by then.
 * @property {"confirmation"} kind
 * @property {"pending" | "approved" | "denied" | "expired"} status
 * @property {string} tool
 * @property {string} title
 * @property {Record<string, unknown>} arguments
 */
/**
 * @typedef {object} ClientToolInput A call of one of a send's `clientTools`. Once answered, it has a `value` or an `error`.
 * @property {string} id
 * @property {string} runId
 * @property {string} [after] The id of the last card or progress notice that the run had shown by then.
 * @property {"client_tool"} kind
 * @property {"pending" | "answered" | "denied" | "expired"} status
 * @property {string} tool
 * @property {Record<string, unknown>} arguments
 * @property {unknown} [value]
 * @property {string} [error]
 */
/**
 * @typedef {object} SignInInput A tool source that needs the reader's own account.
 * @property {string} id
 * @property {string} runId
 * @property {string} [after] The id of the last card or progress notice that the run had shown by then.
 * @property {"sign_in"} kind
 * @property {"pending" | "answered" | "denied" | "expired"} status
 * @property {string} source
 * @property {string} url Signing in there gives the code that answers this.
 */
/** @typedef {ConfirmationInput | ClientToolInput | SignInInput} Input */
/**
 * @typedef {object} State A snapshot, or a snapshot with later events applied.
 * @property {string} conversationId
 * @property {number} sequence
 * @property {boolean} paused While it is, people answer, and a message starts no run.
 * @property {Message[]} messages
 * @property {Run[]} runs
 * @property {Input[]} inputs
 * @property {boolean} [hasMore]
 */
/**
 * @typedef {{ type: "message.upsert", message: Message }
 *   | { type: "run.upsert", run: Run }
 *   | { type: "input.upsert", input: Input }
 *   | { type: "conversation.upsert", conversation: { paused: boolean } }
 *   | { type: "text.delta", messageId: string, partId: string, delta: string }} Change
 */
/** @typedef {{ version: number, conversationId: string, eventId: string, sequence: number, data: Change }} FeedEvent */
/**
 * @typedef {object} Answer One run and its reply so far.
 * @property {Run} run
 * @property {Message | undefined} message
 * @property {string} text
 * @property {Message[]} progress
 * @property {Message[]} cards
 * @property {Input[]} inputs
 */
/**
 * @typedef {object} Exchange
 * @property {Message} [message] What a user sent, or someone posted. There is none where the agent spoke first.
 * @property {Answer} [answer] There is none to a message that was posted, or sent while paused.
 */

/** The event does not follow from the state. Only a new snapshot mends that. */
export class OutOfStep extends Error {
  name = "OutOfStep";
}

/**
 * Returns the state after `event`. What did not change keeps its identity, so views can skip it.
 * @param {State} state @param {FeedEvent} event @returns {State}
 */
export function reduce(state, { sequence, data }) {
  if (sequence <= state.sequence) return state;
  if (sequence !== state.sequence + 1)
    throw new OutOfStep(`Event ${sequence} does not follow ${state.sequence}.`);
  switch (data.type) {
    case "message.upsert":
      return { ...state, sequence, messages: upsert(state.messages, data.message) };
    case "run.upsert":
      return { ...state, sequence, runs: upsert(state.runs, data.run) };
    case "input.upsert":
      return { ...state, sequence, inputs: upsert(state.inputs, data.input) };
    case "conversation.upsert":
      return { ...state, sequence, paused: data.conversation.paused };
    case "text.delta": {
      const message = state.messages.findLast(({ id }) => id === data.messageId);
      const part = message?.parts.find(({ id }) => id === data.partId);
      if (!message || !part) throw new OutOfStep(`Event ${sequence} appends to a part that is not there.`);
      const parts = upsert(message.parts, { ...part, text: part.text + data.delta });
      return { ...state, sequence, messages: upsert(state.messages, { ...message, parts }) };
    }
    default:
      return { ...state, sequence };
  }
}

/** @template {{ id: string }} T @param {T[]} items @param {T} item */
function upsert(items, item) {
  const index = items.findLastIndex(({ id }) => id === item.id);
  return index < 0 ? [...items, item] : items.with(index, item);
}

/** @param {Run} run */
export const isFinished = (run) => ["completed", "failed", "cancelled"].includes(run.status);

/** @param {Message | undefined} message */
export const textOf = (message) =>
  (message?.parts ?? []).reduce((text, part) => (part.kind === "text" ? text + part.text : text), "");

/** @param {Message | undefined} message */
export const filesOf = (message) =>
  /** @type {(Part | FilePart)[]} */ (message?.parts ?? []).filter(
    /** @returns {part is FilePart} */ (part) => part.kind === "file",
  );

/** The links that a reply's tools returned, the cited ones first. @param {Message | undefined} message */
export const sourcesOf = (message) =>
  /** @type {(Part | SourcePart)[]} */ (message?.parts ?? []).filter(
    /** @returns {part is SourcePart} */ (part) => part.kind === "source",
  );

/** A card's `type` and `data`, or nothing for any other message. @param {Message | undefined} message */
export const cardOf = (message) =>
  /** @type {(Part | DataPart)[]} */ (message?.parts ?? []).find(
    /** @returns {part is DataPart} */ (part) => part.kind === "data",
  );

/** The id that a user's message was sent with. @param {string} feedId */
export const sentId = (feedId) => feedId.replace(/^message:/, "");

/** @param {Run} run */
export const replyId = (run) => `reply:${sentId(run.messageId)}`;

/** @param {{ messages: Message[], inputs?: Input[] }} state @param {Run} run @returns {Answer} */
export function answerOf({ messages, inputs = [] }, run) {
  const own = messages.filter(({ runId }) => runId === run.id);
  const message = own.find(({ id }) => id === replyId(run));
  return {
    run,
    message,
    text: textOf(message),
    progress: own.filter(({ id }) => id.startsWith("progress:")),
    cards: own.filter(cardOf),
    inputs: inputs.filter(({ runId }) => runId === run.id),
  };
}

/**
 * A state in the order that a page shows it. The feed's is that of arrival, where a queued question comes before the
 * answer to the one above it. An answer to a message that the feed lacks is left out until it has something to show.
 * @param {Pick<State, "messages" | "runs" | "inputs">} state @returns {Exchange[]}
 */
export function exchangesOf({ messages, runs, inputs }) {
  /** @type {Map<string | undefined, { place: number, messages: Message[], inputs: Input[] }>} */
  const byRun = new Map(runs.map(({ id }, place) => [id, { place, messages: [], inputs: [] }]));
  for (const message of messages) byRun.get(message.runId)?.messages.push(message);
  for (const input of inputs) byRun.get(input.runId)?.inputs.push(input);
  const answers = runs.map((run) => answerOf(byRun.get(run.id) ?? { messages: [] }, run));
  const places = new Map(runs.map(({ messageId }, place) => [messageId, place]));
  const shown = new Set(messages.map(({ id }) => id));
  /** @type {Exchange[]} */
  const exchanges = [];
  let passed = 0;
  /** Adds the unasked answers before this place among the runs. @param {number} place */
  function pass(place) {
    for (; passed < place; passed++) {
      const { run, text, progress, cards, inputs } = answers[passed];
      if (!shown.has(run.messageId) && (text || progress.length || cards.length || inputs.length))
        exchanges.push({ answer: answers[passed] });
    }
  }
  for (const message of messages) {
    const place = places.get(message.id) ?? byRun.get(message.runId)?.place ?? -1;
    pass(place + 1);
    if (!message.runId) exchanges.push({ message, answer: answers[place] });
  }
  pass(runs.length);
  return exchanges;
}
