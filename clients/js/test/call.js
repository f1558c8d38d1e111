// Makes one call for tests/clients/test_feed.py, which holds the cases for both languages, and prints the result.
import { Formation, FormationError, verifyWebhook } from "../src/index.js";

const { url, secret, silence, call, args, take } = JSON.parse(process.argv[2]);
const options = { silenceMs: silence * 1000, backoffMs: 10, onFailure() {} };
const formation = new Formation({ url, installId: "install", secret, ...options });
const chat = formation.conversation({ key: "support-42", actorId: "reader-7" });

async function drain(stream, describe) {
  const seen = [];
  for await (const outcome of stream) {
    seen.push(outcome.kind === "success" ? describe(outcome.value) : (outcome.error?.code ?? "failure"));
    if (seen.length === take) break;
  }
  return seen;
}

const CALLS = {
  subscribe: ({ after }) =>
    drain(chat.subscribe({ after }), (update) => `${update.type} ${update[update.type].sequence}`),
  watch: ({ limit }) => drain(chat.watch({ limit }), (state) => state),
  reply: ({ run_id }) => chat.reply(run_id),
  send: ({ text, role }) => chat.send(text, { role }),
  post: ({ messages }) =>
    chat.post(
      messages.map(({ message_id: messageId, author_name: authorName, created_at: date, ...others }) => ({
        messageId,
        authorName,
        createdAt: date?.native ? new Date(date.native) : date,
        ...others,
      })),
    ),
  pause: () => chat.pause().then(() => null),
  resume: () => chat.resume().then(() => null),
  snapshot: (page) => chat.snapshot(page),
  stop: ({ run_id }) => chat.stop(run_id),
  webhook: ({ headers, body }) => verifyWebhook(secret, headers, Buffer.from(body)),
};

const result = await CALLS[call](args).catch((error) => {
  if (error instanceof FormationError) return { raised: error.code };
  throw error;
});
console.log(JSON.stringify(result));
