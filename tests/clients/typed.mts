// Compiled, not run: the installed package's types accept right uses and refuse wrong ones.
import { cardOf, type ClientTool, Formation, proxy, sourcesOf, type State, textOf, verifyWebhook } from "formation-client";
import { chatRoutes } from "formation-client/ai-sdk";
import { expressProxy } from "formation-client/express";
import { BrowserClient } from "formation-client/browser";
import "formation-client/element";

await using formation = new Formation({ url: "https://example.com", installId: "id", secret: "secret" });
const chat = formation.scope().conversation({ key: "k", actorId: 7 });
const response: Response = await proxy(new Request("https://example.com"), chat);
expressProxy(formation, { actorId: (req: { user?: { id: number } }) => req.user?.id, allow: ["list"] });
// @ts-expect-error: the user is not an id
expressProxy(formation, { actorId: () => ({ id: 7 }) });
chatRoutes({ conversation: () => chat, drafts: "hold" });
(await formation.conversations({ actorId: "a" }, { keyPrefix: "7:" })).conversations[0].title.trim();
// @ts-expect-error: not a name that a proxy can allow
await proxy(new Request("https://example.com"), chat, { allow: ["context"] });
// @ts-expect-error: a conversation needs an actor
formation.conversation({ key: "k" });
await chat.post([{ role: "staff", text: "Hi", authorName: "Ann", createdAt: new Date() }]);
await chat.reply((await chat.send("Greet them.", { role: "app" })).run_id);
// @ts-expect-error: staff post, and do not send
await chat.send("Hi", { role: "staff" });

const clientTools: ClientTool[] = [{ name: "selection", description: "Reads it.", parameters: { type: "object" } }];
await chat.send("Explain this.", { clientTools });
await proxy(new Request("https://example.com"), chat, { clientTools: async () => clientTools });
const { inputs, messages } = await chat.snapshot();
for (const input of inputs) {
  if (input.kind === "client_tool") await chat.respond(input.id, { value: input.tool ? null : { a: 1 } });
  if (input.kind === "sign_in") new URL(input.url);
}
// @ts-expect-error: an input takes one answer
await chat.respond("id", { approved: true, error: "No." });
sourcesOf(messages[0]).map(({ url, cited }) => cited && url.trim());
cardOf(messages[0])?.type.trim();
await formation.putCredential({ actorId: 7, source: "crm", token: "t", expiresAt: new Date() });
// @ts-expect-error: a page has no credentials to store
new BrowserClient().putCredential;

const event = await verifyWebhook("secret", response.headers, "{}");
if (event.type === "input" && event.input) await chat.respond(event.input.id, { approved: true });
if (event.type === "handover") event.reason?.trim();

for await (const outcome of new BrowserClient().conversation("/feed").watch()) {
  // @ts-expect-error: only a success has a value
  outcome.value;
  if (outcome.kind === "expectedError") outcome.error.code.toUpperCase();
  if (outcome.kind === "success") textOf((outcome.value satisfies State).messages[0]);
}

document.createElement("formation-chat").tools = { echo: (_, call) => call.id };
