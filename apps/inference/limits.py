"""Bounds on what a provider may send. Each lies well above what a 128,000-token response needs."""

ANSWER_CHARACTERS = 1_000_000
# Adds reasoning, its encrypted copies and tool arguments to the answer.
OUTPUT_CHARACTERS = 4_000_000
TOOL_CALLS = 128
# A whole response counts as one event, as does the Responses event that repeats all output.
EVENT_BYTES = 8 * 2**20
# Each token comes in an envelope of some hundred bytes.
STREAM_BYTES = 128 * 2**20
DETAIL_CHARACTERS = 2_000
ERROR_BODY_BYTES = 16 * 2**10

CONNECT_SECONDS = 10
# After the last event, the body's end is worth a short wait: it brings late usage and frees the connection.
DRAIN_SECONDS = 1
RETRY_AFTER_SECONDS = 3600
