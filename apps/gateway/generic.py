"""Everything under /generic/."""

from functools import partial

from apps.connectors.signed.operations import Operation
from apps.connectors.signed.serving import admit_large_body, serve
from apps.gateway import credential_routes, file_routes, message_routes, posting_routes, reader_routes
from apps.streaming import routes as feed_routes
from formation.errors import Refusal
from formation.plain_http import AsgiScope, HttpCall, Receive, Send

OPERATIONS = {
    declared.path: declared
    for module in (message_routes, feed_routes, reader_routes, file_routes, posting_routes, credential_routes)
    for declared in vars(module).values()
    if isinstance(declared, Operation)
}
LARGE_BODIES = {
    path: partial(admit_large_body, each) for path, each in OPERATIONS.items() if each.takes_large_body
}


async def generic_routes(scope: AsgiScope, receive: Receive, send: Send) -> None:
    http = HttpCall(scope, receive, send)
    if operation := OPERATIONS.get(scope["path"].rstrip("/")):
        await serve(operation, http)
    else:
        await http.refuse(Refusal(404, "not_found", f"The signed routes are {', '.join(OPERATIONS)}."))
