"""Limits on what comes in over HTTP."""

BODY_BYTES = 1024 * 1024
# In any one list or object of a body. Validating an item costs a hundred times as much as decoding it.
LIST_ITEMS = 10_000
ID_CHARACTERS = 256
TEXT_CHARACTERS = 100_000
CONTEXT_BYTES = 16 * 1024
CLIENT_TOOLS = 32
CLIENT_TOOLS_BYTES = 128 * 1024
ANSWER_BYTES = 64 * 1024
TITLE_CHARACTERS = 200
COMMENT_CHARACTERS = 10_000
MESSAGES_PER_POST = 200
# It goes into a tool's description, which some providers cut off at 1,024 characters.
HAND_OVER_WHEN_CHARACTERS = 800
# Cursors must survive a trip through a JavaScript number.
MAX_SEQUENCE = 2**53 - 1
# A reader that accepts nothing for this long is dropped, and resumes from the journal.
WRITE_DEADLINE_SECONDS = 5
# Time to send a whole request. A full-size body needs about 100 KB/s.
READ_DEADLINE_SECONDS = 10
FILE_BYTES = 10 * 1024 * 1024
FILES_PER_MESSAGE = 10
FILE_NAME_CHARACTERS = 255
# Base64 adds a third, and some encoders add line breaks and escapes to that.
UPLOAD_BODY_BYTES = 16 * 1024 * 1024
UPLOAD_DEADLINE_SECONDS = 60
# What one actor may hold of uploads that no message names.
UNSENT_UPLOAD_BYTES = 100 * 1024 * 1024
UNSENT_UPLOADS = 1000
# What a model is asked, how it answers and what its provider keeps are not for its extra parameters to change.
RESERVED_PARAMETERS = frozenset(
    {"model", "messages", "input", "instructions", "tools", "tool_choice", "functions", "function_call"}
    | {"stream", "n", "store", "background", "conversation", "previous_response_id"}
)
# What a file may expand to, and what reading it may cost. Clients wait 40 s for an answer.
IMAGE_PIXELS = 100_000_000
PDF_PAGES = 1000
WORKBOOK_CELLS = 250_000
UNZIPPED_BYTES = 100 * 1024 * 1024
DOCUMENT_CHARACTERS = 10_000_000
READING_SECONDS = 20
READING_MEMORY_BYTES = 768 * 1024 * 1024
