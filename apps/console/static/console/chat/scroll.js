import { scroller } from "./dom.js";

const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;

export function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

/** Keeps the newest words in view, unless the operator has scrolled up. */
export function staysAtEnd(change) {
  const atEnd = isAtEnd();
  change();
  if (atEnd) scrollToEnd();
}

// A phone's keyboard or a growing message box pushes the end out of view, and it would then stop following.
let wasAtEnd = true;
scroller.addEventListener("scroll", () => (wasAtEnd = isAtEnd()));
new ResizeObserver(() => wasAtEnd && scrollToEnd()).observe(scroller);
