"""Activities in one Teams chat or channel thread."""

import re
from typing import Any
from urllib.parse import quote
from uuid import UUID

from apps.connectors.chat.emphasis import with_cjk_emphasis
from apps.connectors.chat.errors import Refused, TryLater, Unauthorized
from apps.connectors.chat.splitting import split_markdown
from apps.connectors.chat.transport import call_platform, honouring_pauses, json_object, throttled
from apps.connectors.chat.types import Address, Content
from apps.connectors.models import Connector
from apps.connectors.teams.auth import AppLogin
from apps.connectors.teams.buttons import card
from apps.connectors.teams.markup import inert

TEAMS = "Teams"
# Teams takes about 100 KB, counted as UTF-16, for the whole activity.
MESSAGE_UNITS = 24_000

# Every way in which a stream can end shares one status and code. Only the message tells them apart.
_STREAM_ENDINGS = {
    "cancell?ed by user": "stopped_by_user",
    "exceeded streaming time": "stream_expired",
    "already completed": "stream_completed",
    "previously streamed content": "text_does_not_extend_stream",
    "size too large": "stream_too_large",
}


class TeamsChat:
    history_lag_seconds = 0.0

    def __init__(self, connector: Connector, address: Address) -> None:
        self._connector_id = connector.id
        self._login = AppLogin(connector)
        self._address = address

    def render(self, markdown: str) -> list[Content]:
        return [{"text": part} for part in split_markdown(inert(with_cjk_emphasis(markdown)), MESSAGE_UNITS)]

    async def post(self, content: Content, marker: str) -> str:
        return (await self.send({"type": "message", **content})).get("id") or ""

    def with_buttons(self, messages: list[Content], input_id: UUID) -> list[Content]:
        return [*messages, card(input_id)]

    async def replace_buttons(self, message_id: str, content: Content) -> None:
        await self.edit(message_id, {**content, "attachments": []})

    async def find(self, marker: str) -> None:
        """A bot cannot read a chat's history."""

    async def send(self, activity: dict[str, Any]) -> dict[str, Any]:
        return await self._call("POST", "", self._addressed(activity))

    async def edit(self, activity_id: str, content: Content) -> None:
        activity = self._addressed({"type": "message", "id": activity_id, **content})
        await self._call("PUT", f"/{quote(activity_id, safe='')}", activity)

    async def delete(self, activity_id: str) -> None:
        await self._call("DELETE", f"/{quote(activity_id, safe='')}", None)

    def _addressed(self, activity: dict[str, Any]) -> dict[str, Any]:
        return {
            "from": {"id": self._address["bot_id"]},
            "conversation": {"id": self._address["conversation_id"]},
            "replyToId": self._address["activity_id"],
            "textFormat": "markdown",
            **activity,
        }

    async def _call(self, method: str, path: str, activity: dict[str, Any] | None) -> dict[str, Any]:
        service, conversation = self._address["service_url"].rstrip("/"), self._address["conversation_id"]
        url = f"{service}/v3/conversations/{quote(conversation, safe='')}/activities{path}"
        async with honouring_pauses(TEAMS, self._connector_id, conversation):
            headers = {"Authorization": f"Bearer {await self._login.token()}"}
            response = await call_platform(TEAMS, method, url, headers=headers, json=activity)
            if response.status_code == 429:
                raise throttled(TEAMS, response.headers.get("Retry-After"))
        body = json_object(response)
        # An update that was dropped for being out of order is an error under status 202.
        if response.is_success and "error" not in body:
            return body
        code = _error_code(body) or f"HTTP {response.status_code}"
        if response.status_code == 401:
            self._login.forget_token()
            raise Unauthorized(TEAMS, code)
        if response.status_code == 412:
            raise TryLater("Teams was busy with another change to the conversation.")
        raise Refused(TEAMS, "not_found" if response.status_code == 404 else code)


def _error_code(body: dict[str, Any]) -> str:
    match body:
        case {"error": {"code": "ContentStreamNotAllowed", "message": str(message)}}:
            endings = (code for words, code in _STREAM_ENDINGS.items() if re.search(words, message.lower()))
            return next(endings, "streaming_not_allowed")
        case {"error": {"code": str(code)}}:
            return re.sub(r"\W", "", code)[:80]
    return ""
