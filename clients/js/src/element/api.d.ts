import type { ClientToolInput, Message, State } from "../../types/state.js";

export * from "../../types/browser.js";
export { randomId } from "../../types/lifecycle.js";

type HeaderValues = Record<string, string>;

export class FormationChat extends HTMLElement {
  /** The proxy's URL for the first chat. Its last segment is that chat's key. */
  src: string;
  /** Leaves the page's address and title alone, and takes only files that are dropped on the element. */
  embedded: boolean;
  /** Replaces any of the wording. */
  words?: Record<string, string>;
  /** By a card's type. A string stays text, and with nothing the card's own text is shown. */
  cards?: Record<string, (data: any, message: Message) => Node | string | null | undefined>;
  /** By a client tool's name. The model is told what one returns, or the message of what it throws. */
  tools?: Record<string, (args: any, call: ClientToolInput) => unknown>;
  /** For a login that is not a cookie. A function is called for each request. */
  headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>);
  /** Makes every request. */
  fetch?: typeof fetch;
  /** The conversation on screen. With no `src`, set it to show a transcript that cannot be written to. */
  state?: State;
  /** Asks again who is logged in, what is allowed and which chats there are. */
  refresh(): Promise<void>;
  scrollToEnd(): void;
}

declare global {
  interface HTMLElementTagNameMap {
    "formation-chat": FormationChat;
  }
}
