// The one place where a model's text becomes elements. They are built from the parser's tokens, and never from HTML.
import markdownIt from "markdown-it";
import { h } from "preact";
import { useMemo, useRef } from "preact/hooks";

import { closeMarkdown, textOf } from "../../browser.js";
import { CopyButton } from "./controls.jsx";

/** @import { Token } from "markdown-it" */
/** @import { ComponentChildren } from "preact" */
/** @import { App } from "../app.js" */
/** @import { Message } from "../../state.js" */

// A short text can make a table of 60,000 cells.
const MOST_TOKENS = 25_000;

// Images are off because loading one could carry the conversation to another site in its URL.
const parser = markdownIt({ html: false, linkify: true, maxNesting: 40 }).disable("image");
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

/** @param {Token} token @param {ComponentChildren[]} children */
function wrap(token, children) {
  if (token.hidden) return <>{children}</>;
  if (token.tag === "a")
    return (
      <a href={String(token.attrGet("href"))} target="_blank" rel="noopener noreferrer">
        {children}
      </a>
    );
  if (token.tag === "table")
    return (
      <div class="wide" tabIndex={0}>
        <table>{children}</table>
      </div>
    );
  if (token.tag === "ol") return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
  const alignment = token.attrGet("style")?.toString().replace("text-align:", "");
  return h(token.tag, { class: alignment }, children);
}

/** @param {Token[]} tokens @param {App} app @param {(text: string) => ComponentChildren} words @returns {ComponentChildren[]} */
function build(tokens, app, words) {
  /** @type {{ token?: Token, children: ComponentChildren[] }[]} */
  const open = [{ children: [] }];
  /** @param {Token} token @returns {ComponentChildren} */
  function leaf({ type, tag, content, children, info }) {
    if (type === "inline") return build(children ?? [], app, words);
    if (type === "code_inline") return <code>{content}</code>;
    if (tag === "br" || tag === "hr") return h(tag, null);
    if (tag !== "code") return words(content);
    // Without the last line break, which would make a terminal run what is pasted.
    const code = content.replace(/\n$/, "");
    return (
      <div class="code" part="code">
        <div data-language={info.trim().split(/\s/)[0]}>
          <CopyButton app={app} text={code} />
        </div>
        <pre tabIndex={0}>
          <code>{words(code)}</code>
        </pre>
      </div>
    );
  }
  for (const token of tokens) {
    if (token.nesting > 0) open.push({ token, children: [] });
    else {
      const closed = token.nesting < 0 ? open.pop() : undefined;
      open[open.length - 1].children.push(closed?.token ? wrap(closed.token, closed.children) : leaf(token));
    }
  }
  return open[0].children;
}

/** @param {Token[]} tokens @returns {Token[][]} Each paragraph, list, table and so on. */
function blocksOf(tokens) {
  let start = 0;
  return tokens.flatMap(({ level, nesting }, index) =>
    level || nesting > 0 ? [] : [tokens.slice(start, (start = index + 1))],
  );
}

/** @param {{ app: App, message: Message }} props */
export function Text({ app, message }) {
  // Text that grows has a node for each word, as changing a node would drop a selection in it.
  const hasGrown = useRef(false);
  const drawn = useRef(/** @type {{ source: string, view: ComponentChildren }[]} */ ([]));
  const isDraft = message.status === "streaming";
  hasGrown.current ||= isDraft;
  return useMemo(() => {
    const text = textOf(message);
    const words = (/** @type {string} */ run) => (hasGrown.current ? run.match(/\s+|\S+\s*/g) : run);
    const markdown =
      message.parts[0]?.format === "markdown" && (message.status === "complete" ? text : closeMarkdown(text));
    const tokens = markdown !== false && parser.parse(markdown, {});
    if (!tokens || tokens.length > MOST_TOKENS)
      return (
        <div class="text plain" part="text" dir="auto">
          {words(text)}
        </div>
      );
    // A draft's finished blocks are kept as they are, so that a word costs little however long the answer is.
    const lines = markdown.split(/\r\n?|\n/);
    drawn.current = blocksOf(tokens).map((block, index) => {
      const source = lines.slice(...(block[0].map ?? [])).join("\n");
      const before = drawn.current[index];
      return isDraft && before?.source === source
        ? before
        : { source, view: <>{build(block, app, words)}</> };
    });
    return (
      <div class="text" part="text" dir="auto">
        {drawn.current.map(({ view }) => view)}
      </div>
    );
  }, [app, message, app.element.words]);
}
