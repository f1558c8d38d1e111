// Each question with all that came of it, drawn from the feed alone.
import { cardOf, exchangesOf, isFinished, sourcesOf, textOf } from "../../browser.js";
import { WORDS } from "../words.js";
import { Button, CopyButton, FileLink, FileNote, Notice } from "./controls.jsx";
import { InputView } from "./inputs.jsx";
import { Text } from "./text.jsx";

/** @import { App } from "../app.js" */
/** @import { Unsent } from "../outbox.js" */
/** @import { Word } from "../words.js" */
/** @import { Answer, Message, SourcePart, State } from "../../state.js" */

// The same message would fail in the same way.
const NO_USE_REPEATING = ["context_overflow", "content_filtered", "agent_too_large", "disclosure_denied"];

/** @param {{ app: App, state: State }} props */
export function Transcript({ app, state }) {
  const { chat } = app;
  const unsent = chat?.outbox.messages ?? [];
  const isEmpty = !state.messages.length && !state.inputs.length && !unsent.length;
  const showEarlier = () => (chat ? chat.showEarlier() : app.emit("formation-earlier"));
  return (
    <>
      {state.hasMore && <Button label={app.say("earlier")} look="plain earlier" onClick={showEarlier} />}
      {isEmpty && chat && !chat.refusal && (
        <div class="welcome" part="welcome">
          <slot name="welcome">
            <h2>{app.say("welcome")}</h2>
          </slot>
        </div>
      )}
      <div role="log" aria-label={app.say("conversation")} key={chat?.key}>
        {exchangesOf(state).map(({ message, answer }) => (
          <div class="exchange" key={message?.id ?? answer?.run.id}>
            {message && <MessageView app={app} message={message} />}
            {answer && <AnswerView app={app} state={state} question={message} answer={answer} />}
          </div>
        ))}
      </div>
    </>
  );
}

const mayRewrite = (/** @type {App} */ app) => app.allows("replaces") && !app.state?.paused;

/** @param {App} app @param {Message} message */
function edit(app, message) {
  if (app.state) app.chat?.draft.beginEdit(message, app.state);
  app.screen.focusBox();
}

/** @param {{ app: App, message: Message }} props */
function MessageView({ app, message }) {
  const { id, actor, status, createdAt } = message;
  const [kind] = id.split(":");
  const from = kind === "progress" || kind === "card" ? kind : actor.kind;
  const isOwn = from === "user" && app.chat;
  const text = textOf(message) && <Text app={app} message={message} />;
  const files = message.parts.filter(({ kind }) => kind === "file" || kind === "unusable_file");
  if (cardOf(message))
    return (
      <article class="message" part="message card" data-from="card">
        <slot name={id}>
          <div class="card">{text}</div>
        </slot>
      </article>
    );
  if (!text && !files.length) return null;
  return (
    <article
      class={`message ${kind === "reply" ? kind : ""}`}
      part={`message ${from}`}
      data-from={from}
      data-status={status}
      aria-busy={status === "streaming"}
    >
      {from !== "progress" && (
        <small class={isOwn ? "unseen" : "name"} part="name" title={new Date(createdAt).toLocaleString()}>
          {isOwn ? app.say("you") : actor.name}
        </small>
      )}
      {text}
      <Files app={app} files={files} />
      <Sources app={app} sources={sourcesOf(message).filter(({ url }) => /^https?:\/\//i.test(url))} />
      {isOwn && mayRewrite(app) && (
        <div class="controls">
          <Button label={app.say("edit")} icon="edit" onClick={() => edit(app, message)} />
        </div>
      )}
      <slot name={id} />
    </article>
  );
}

/** A chat platform's file that was not stored has a `problem`. @param {{ app: App, files: any[] }} props */
const Files = ({ app, files }) => (
  <ul class="files">
    {files.map((file) => (
      <li key={file.attachmentId} part="file">
        {file.problem ? (
          <FileNote name={file.name} note={file.problem} />
        ) : (
          <FileLink app={app} file={file} />
        )}
      </li>
    ))}
  </ul>
);

/** @param {{ app: App, sources: SourcePart[] }} props */
function Sources({ app, sources }) {
  if (!sources.length) return null;
  const listOf = (/** @type {SourcePart[]} */ some) => (
    <ul>
      {some.map(({ url, title }) => (
        <li>
          <a href={url} title={url} target="_blank" rel="noopener noreferrer" part="source">
            <span>{title || url}</span> <small>{URL.canParse(url) && new URL(url).host}</small>
          </a>
        </li>
      ))}
    </ul>
  );
  const [cited, others] = [true, false].map((wanted) => sources.filter((source) => source.cited === wanted));
  return (
    <div class="sources" part="sources" role="group" aria-label={app.say("sources")}>
      {cited.length > 0 && [<small>{app.say("sources")}</small>, listOf(cited)]}
      {others.length > 0 && (
        <details>
          <summary>{app.say("otherSources", { count: others.length })}</summary>
          {listOf(others)}
        </details>
      )}
    </div>
  );
}

/** @param {{ app: App, state: State, question?: Message, answer: Answer }} props */
function AnswerView({ app, state, question, answer }) {
  const { run, message: reply, inputs, text, progress, cards } = answer;
  const { chat } = app;
  const steps = cards.length
    ? state.messages.filter((each) => progress.includes(each) || cards.includes(each))
    : progress;
  const isBehind = run.status === "queued" && run !== state.runs.find((each) => !isFinished(each));
  const isAsking = inputs.some(({ status }) => status === "pending");
  const isWriting = run.status === "running" && text && reply?.status === "streaming";
  /** @type {Record<string, Word | false>} */
  const activities = {
    queued: isBehind ? "queued" : "working",
    running: !isWriting && "working",
    waiting_input: !isAsking && "awaitingApproval",
    cancelled: "stopped",
  };
  const activity = activities[run.status];
  const failure =
    run.error &&
    /** @type {Word} */ (
      [run.error.reason, run.error.code, "internal"].find((word) => word && word in WORDS)
    );
  const mayRedo = isFinished(run) && question?.actor.kind === "user" && mayRewrite(app);
  const isHopeless = failure && NO_USE_REPEATING.includes(failure);
  const mayRate = isFinished(run) && text && app.allows("rate");
  const thumb = (/** @type {"up" | "down"} */ rating, /** @type {Word} */ word) => (
    <Button
      label={app.say(word)}
      icon={rating}
      aria-pressed={reply?.rating === rating}
      onClick={() => reply && chat?.rate(reply, rating)}
    />
  );
  return (
    <>
      {[undefined, ...steps].flatMap((step) => [
        step && <MessageView key={step.id} app={app} message={step} />,
        ...inputs
          .filter(({ after }) => steps.find(({ id }) => id === after) === step)
          .map((input) => <InputView key={input.id} app={app} input={input} />),
      ])}
      {reply && <MessageView app={app} message={reply} />}
      <Notice look="error">{failure && app.say(failure)}</Notice>
      <div class="run" part="run" data-status={run.status}>
        {activity && <span class={`activity ${activity}`}>{app.say(activity)}</span>}
        {chat && isBehind && <Button label={app.say("cancel")} onClick={() => chat.stop(run)} />}
        {chat && isFinished(run) && text && <CopyButton app={app} text={text} isAnswer />}
        {mayRate && [thumb("up", "helpful"), thumb("down", "notHelpful")]}
        {mayRedo && !isHopeless && (
          <Button
            label={app.say("regenerate")}
            icon="again"
            onClick={() => chat?.regenerate(question, run)}
          />
        )}
        {reply?.rating && app.allows("rate") && (
          <Button label={app.say("comment")} onClick={() => chat?.comment(reply)} />
        )}
        <slot name={run.id} />
      </div>
    </>
  );
}

/** @param {{ app: App, message: Unsent }} props */
export function UnsentView({ app, message }) {
  const outbox = app.chat?.outbox;
  const { text, files, problem } = message;
  return (
    <article class="unsent" part="message user unsent" data-from="user">
      {text && (
        <div class="text plain" dir="auto">
          {text}
        </div>
      )}
      <Files app={app} files={files} />
      {problem ? (
        <>
          <p class="refused" role="alert">
            {app.say("notSent")} {problem}
          </p>
          <div class="controls">
            <Button label={app.say("sendAgain")} onClick={() => outbox?.transmit(message)} />
            <Button
              label={app.say("edit")}
              onClick={() => (outbox?.takeBack(message), app.screen.focusBox())}
            />
            <Button label={app.say("discard")} onClick={() => outbox?.discard(message)} />
          </div>
        </>
      ) : (
        <small class="sending">{app.say("sending")}</small>
      )}
    </article>
  );
}
