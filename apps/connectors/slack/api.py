"""Slack's Web API. Nothing here sends a request twice."""

import re
from typing import Any

from django.conf import settings

from apps.connectors.chat.errors import OutcomeUnknown, Refused, Unauthorized
from apps.connectors.chat.transport import (
    call_platform,
    honouring_pauses,
    json_object,
    throttled,
    unlike_the_api,
)
from apps.connectors.models import Connector

SLACK = "Slack"

# These ignore a JSON body.
_LOOKUPS = (
    "conversations.history",
    "conversations.info",
    "conversations.replies",
    "files.info",
    "users.info",
)
# Slack says that these may follow partial success.
_UNCERTAIN = ("fatal_error", "internal_error", "request_timeout", "service_unavailable")
_CREDENTIAL_ERRORS = (
    "invalid_auth",
    "not_authed",
    "token_revoked",
    "token_expired",
    "account_inactive",
    "not_allowed_token_type",
)


class SlackApi:
    def __init__(self, connector: Connector, token: str = "bot_token") -> None:
        self._connector_id = connector.id
        self.token = connector.credential(token)
        self.scopes: list[str] | None = None
        """The token's, if the last answer listed them."""

    async def call(self, method: str, **arguments: Any) -> dict[str, Any]:
        arguments = {name: value for name, value in arguments.items() if value is not None}
        quota = f"{method} {arguments['channel']}" if method == "chat.postMessage" else method
        async with honouring_pauses(SLACK, self._connector_id, quota):
            request: dict[str, Any] = {"data" if method in _LOOKUPS else "json": arguments}
            response = await call_platform(
                SLACK,
                "POST",
                f"{settings.FORMATION_SLACK_API_URL.rstrip('/')}/{method}",
                headers={"Authorization": f"Bearer {self.token}"},
                **request,
            )
            body = json_object(response)
            error = re.sub(r"\W", "", str(body.get("error", "")))[:80]
            if response.status_code == 429 or error in ("ratelimited", "rate_limited"):
                raise throttled(SLACK, response.headers.get("Retry-After"))
        if scopes := response.headers.get("X-OAuth-Scopes"):
            self.scopes = [scope.strip() for scope in scopes.split(",")]
        if body.get("ok"):
            return body
        # An app may be kept from reading on purpose, but never from writing.
        if error in _CREDENTIAL_ERRORS or (error == "missing_scope" and method not in _LOOKUPS):
            raise Unauthorized(SLACK, error)
        if error and error not in _UNCERTAIN:
            raise Refused(SLACK, error)
        raise OutcomeUnknown(f"Slack answered {error}." if error else unlike_the_api(SLACK, response))
