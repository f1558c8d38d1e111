// All that the element says. A page replaces any of it through `words`.

export const WORDS = {
  chats: "Chats",
  newChat: "New chat",
  noChats: "No chats yet.",
  olderChats: "Older chats",
  untitled: "Untitled",
  rename: "Rename",
  renameTitle: "Name of this chat",
  erase: "Delete",
  eraseTitle: "Delete “{title}”?",
  eraseNote: "Its messages and files are removed for good.",
  save: "Save",
  cancel: "Cancel",
  close: "Close",

  conversation: "Conversation",
  welcome: "How can I help?",
  earlier: "Show earlier messages",
  you: "You",
  edit: "Edit",
  copy: "Copy",
  copyAnswer: "Copy answer",
  copied: "Copied",
  selected: "Selected",
  regenerate: "Regenerate",
  regenerateTitle: "Regenerate this answer?",
  regenerateNote: "Every message after it is removed for good.",
  helpful: "Helpful",
  notHelpful: "Not helpful",
  comment: "Comment",
  commentTitle: "Comment on this answer",
  sources: "Sources",
  otherSources: "Also looked at ({count})",
  working: "Working…",
  queued: "Queued. It is answered next.",
  awaitingApproval: "Waiting for our staff to approve the next step. You can leave and come back.",
  awaitingPage: "Waiting for this page…",
  stopped: "Stopped",
  paused: "A person has taken over, and will reply here.",
  reconnecting: "Reconnecting…",

  confirm: "Confirm",
  decline: "Decline",
  pending: "Needs an answer",
  approved: "Confirmed",
  denied: "Declined",
  expired: "Expired",
  answered: "Answered",
  sendingDeclines: "A message does not confirm “{title}”. Sending one declines it.",
  declineTitle: "Decline “{title}”?",
  declineNote:
    "Sending a message declines it, whatever the message says. To go ahead, cancel and press Confirm.",
  declineAndSend: "Decline and send",
  typeAnswer: "Type your answer",
  answerBelow: "You can type an answer below.",
  signInTitle: "Sign in to {source}",
  signInNote: "The assistant needs your own account to go on.",
  signIn: "Sign in",
  signedIn: "Signed in",
  code: "Got a code? Paste it here",
  useCode: "Use code",

  message: "Message",
  send: "Send",
  queue: "Queue",
  interrupt: "Interrupt",
  stop: "Stop",
  sending: "Sending…",
  notSent: "Not sent.",
  sendAgain: "Send again",
  discard: "Discard",
  editing: "Editing. Sending replaces that message and all after it.",
  editChanged: "That message was changed elsewhere. Sending replaces its new version and all after it.",
  editGone: "The message that you were editing is gone. This will be sent as a new one.",
  cancelEdit: "Cancel edit",
  attach: "Attach files",
  files: "Files to send",
  remove: "Remove {name}",
  uploading: "Uploading…",
  uploadCut: "Its upload was cut off. Attach it again.",
  fileGone: "It went with its message. Attach it again.",
  unreadable: "It is a folder, or cannot be read.",
  fileTooLarge: "A file can be at most {size}.",
  tooManyFiles: "A message can have at most {count} files.",
  tooLong: "A message can have at most {count} characters. Shorten it, or attach it as a file.",
  wrongCode: "That code did not work. Sign in again to get a new one.",
  strayCode: "That is a sign-in code, and no sign-in is waiting for it here. It was not sent.",

  // Why a run failed: its `reason`, or else its `code`.
  context_overflow: "This message is too long for the assistant. Shorten it, or send it in parts.",
  content_filtered: "A content filter refused this message or its answer. Put it another way.",
  agent_too_large: "The assistant is not set up correctly, and cannot answer yet.",
  provider_error: "The assistant could not answer just now. Try again in a moment.",
  truncated: "The answer was cut short. Ask for the rest, or for a shorter one.",
  invalid_reply: "The assistant gave no usable answer. Try again, or put it another way.",
  disclosure_denied: "The answer holds something that cannot be shown here. Start a new chat.",
  step_limit: "That took too many steps. Ask for one thing at a time.",
  internal: "Something went wrong. Try again.",

  // Why a request was refused: its `code`.
  unauthenticated: "You are logged out. Log in to go on.",
  unavailable: "The server cannot be reached. Check your connection, or try again in a moment.",
  agent_disabled: "The assistant is switched off for now. This chat comes back when it is on again.",
  feed_unavailable: "This chat is no longer available. Start a new one.",
  already_decided: "That was already answered, or has expired.",
  not_found: "That is no longer in this chat.",
  message_conflict: "That message was already replaced.",
  conversation_busy: "That cannot be done while an answer is on its way, or a person has taken over.",
  too_many_queued: "Too many messages are waiting. Let some be answered first.",
  over_budget: "You have reached today's limit. Try again tomorrow.",
  commands_disabled: "Answers cannot be stopped in this chat.",
  capability_disabled: "That is switched off in this chat.",
};

/** @typedef {keyof typeof WORDS} Word */

/** @type {Record<string, Word>} */
const SAME_AS = { not_allowed: "capability_disabled", unexpected_response: "unauthenticated" };

/** The word for a refusal. There is none where the server's own message says more. @param {any} error */
export function wordFor({ code, status, transient }) {
  const word = SAME_AS[code] ?? code;
  if (Object.hasOwn(WORDS, word)) return /** @type {Word} */ (word);
  if (transient && (status !== 429 || code === "http_error")) return "unavailable";
  if (code === "http_error" && status === 401) return "unauthenticated";
  if (typeof code !== "string" || code === "http_error") return "internal";
}
