// What a run asks of the reader: a confirmation, a question or a sign-in.
import { isQuestion } from "../client-tools.js";
import { beginSignIn, useCode } from "../sign-in.js";
import { Button } from "./controls.jsx";

/** @import { ComponentChildren } from "preact" */
/** @import { App } from "../app.js" */
/** @import { Word } from "../words.js" */
/** @import { ClientToolInput, ConfirmationInput, Input, SignInInput } from "../../state.js" */

const asText = (/** @type {unknown} */ value) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 2);

/** @param {{ app: App, input: Input }} props */
export function InputView({ app, input }) {
  if (input.kind === "confirmation") return <Confirmation app={app} input={input} />;
  if (input.kind === "sign_in") return <SignIn app={app} input={input} />;
  if (isQuestion(input) && !app.element.tools?.ask_user) return <Question app={app} input={input} />;
  return (
    /** @type {Input} */ (input).status === "pending" && <p class="activity">{app.say("awaitingPage")}</p>
  );
}

/** @param {{ app: App, input: Input, title: string, outcome?: Word, children: ComponentChildren }} props */
const Asked = ({ app, input, title, outcome = input.status, children }) => (
  <div class={`input ${input.kind}`} part="input" role="group" aria-label={title} data-status={input.status}>
    <header>
      <strong dir="auto">{title}</strong>
      <span class="badge">{app.say(outcome)}</span>
    </header>
    {children}
  </div>
);

/** @param {{ app: App, input: Input }} props */
const Decline = ({ app, input: { id } }) => (
  <Button
    label={app.say("decline")}
    look="plain"
    onClick={() => app.chat?.respond(id, { approved: false })}
  />
);

/** @param {{ app: App, input: ConfirmationInput }} props */
const Confirmation = ({ app, input }) => (
  <Asked app={app} input={input} title={input.title}>
    <dl>
      {Object.entries(input.arguments).map(([name, value]) => [<dt>{name}</dt>, <dd>{asText(value)}</dd>])}
    </dl>
    {input.status === "pending" && app.allows("respond") && (
      <div class="choices">
        <Button
          label={app.say("confirm")}
          look="primary"
          onClick={() => app.chat?.respond(input.id, { approved: true })}
        />
        <Decline app={app} input={input} />
      </div>
    )}
  </Asked>
);

/** @param {{ app: App, input: ClientToolInput }} props */
function Question({ app, input }) {
  const { question = "", choices } = input.arguments;
  const { chat } = app;
  return (
    <Asked app={app} input={input} title={asText(question)}>
      {input.value !== undefined && (
        <p class="chosen" dir="auto">
          {asText(input.value)}
        </p>
      )}
      {input.status === "pending" && Array.isArray(choices) && (
        <div class="choices">
          {choices.map(asText).map((value) => (
            <Button
              label={value}
              look="plain"
              disabled={!chat}
              onClick={() => chat?.respond(input.id, { value })}
            />
          ))}
        </div>
      )}
      {input === chat?.question && <small>{app.say("answerBelow")}</small>}
    </Asked>
  );
}

/** @param {{ app: App, input: SignInInput }} props */
function SignIn({ app, input }) {
  const { chat } = app;
  const onSubmit = (/** @type {any} */ event) => {
    event.preventDefault();
    const code = event.currentTarget.elements.code.value.trim();
    if (chat && code) useCode(chat, code, input.id);
  };
  const isDone = ["answered", "approved"].includes(input.status);
  return (
    <Asked
      app={app}
      input={input}
      title={app.say("signInTitle", input)}
      outcome={isDone ? "signedIn" : input.status}
    >
      {input.status === "pending" && chat && app.allows("respond") && (
        <>
          <p>{app.say("signInNote")}</p>
          <div class="choices">
            <Button label={app.say("signIn")} look="primary" onClick={() => beginSignIn(chat, input)} />
            <Decline app={app} input={input} />
          </div>
          <form class="choices" onSubmit={onSubmit}>
            <input
              name="code"
              aria-label={app.say("code")}
              placeholder={app.say("code")}
              autocomplete="off"
              spellcheck={false}
            />
            <Button label={app.say("useCode")} look="plain" type="submit" />
          </form>
        </>
      )}
    </Asked>
  );
}
