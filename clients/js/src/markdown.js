// Half-written Markdown, made fit to render. No parser is needed, and any CommonMark renderer can take the result.

const FENCE = /^(?:[\s>]|[-+*] |\d+[.)] )*(`{3,}|~{3,})(.*)/s;
// So far it could be a bullet, a heading, a rule, a fence or the underline of the line above.
const ONLY_MARKERS = /^[\s>]*(?:[-=+*_#`~][-=+*_#`~\s]*|\d{1,9}(?:[.)]\s*)?)$/;
const TABLE_ROW = /^[\s>]*\|/;
const INLINE_MARKUP = /\\.|`+|\*+|_+|~~|!?\[/g;
const OPEN_LINK = /^!?\[([^[\]]{0,200})(?:\]?|(\]\((?:[^()\s]|\([^()\s]*(?:\)|$))*(?: "[^"]*"?)?))$/;

/**
 * Returns what to render of a reply that is still streaming, so that no markup shows and then vanishes.
 * Open emphasis and inline code are closed. A marker, link or table head waits until it is clear what it is.
 * @param {string} draft @returns {string}
 */
export function closeMarkdown(draft) {
  const lines = draft.split("\n");
  const last = /** @type {string} */ (lines.pop());
  const endingIn = (/** @type {string} */ line) => [...lines, line].join("\n");
  if (lines.reduce(fenceAfter, "")) return endingIn(/^[\s>]*[`~]*$/.test(last) ? "" : last);
  if (fenceAfter("", last) || ONLY_MARKERS.test(last)) return endingIn("");
  const rows = lines.length - 1 - lines.findLastIndex((line) => !TABLE_ROW.test(line));
  if (rows < 2 && (TABLE_ROW.test(last) || !last.trim())) {
    lines.length -= rows;
    return endingIn("");
  }
  const closed = closeInline(last);
  return endingIn(ONLY_MARKERS.test(closed) ? "" : closed);
}

/** The fence that is open after `line`, or "". A renderer closes it by itself. @param {string} open @param {string} line */
function fenceAfter(open, line) {
  const [, fence, rest] = FENCE.exec(line) ?? [];
  if (!fence) return open;
  if (open) return fence.startsWith(open) && !rest.trim() ? "" : open;
  return fence[0] === "`" && rest.includes("`") ? "" : fence;
}

/** @param {string} line @param {number} cuts How often it may still be shortened, which keeps the cost linear. @returns {string} */
function closeInline(line, cuts = 4) {
  if (!cuts) return line;
  /** @type {string[]} Innermost last. */
  const open = [];
  let code = "";
  for (const { 0: mark, index } of line.matchAll(INLINE_MARKUP)) {
    const [before, after] = [line[index - 1] ?? " ", line[index + mark.length] ?? " "];
    if (code) code = mark.replace("\\", "") === code ? "" : code;
    else if (mark[0] === "`") code = mark;
    else if (mark.endsWith("[")) {
      const link = !/\w/.test(before) && OPEN_LINK.exec(line.slice(index));
      if (link) return closeInline(line.slice(0, index) + (link[2] && mark === "[" ? link[1] : ""), cuts - 1);
    } else if (mark[0] === "\\") continue;
    else if (open.at(-1) === mark && /\S/.test(before) && !(mark[0] === "_" && /\w/.test(after))) open.pop();
    else if (/\S/.test(after) && !/[\p{L}\p{N}]/u.test(before)) open.push(mark);
  }
  // A marker at the very end may be half of a longer one, so it is left out and whatever is open is closed anew.
  let end = line.length;
  while (end && (code ? /`/ : /[*_~\\\s]/).test(line[end - 1])) end--;
  if (end < line.length && (code || open.length || /\S/.test(line.slice(end))))
    return closeInline(line.slice(0, end), cuts - 1);
  return line + code + open.reverse().join("");
}
