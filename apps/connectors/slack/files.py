"""Downloading a file that was shared in Slack."""

from django.conf import settings

from apps.connectors.chat import downloads
from apps.connectors.chat.files import NOT_HANDED_OVER, SentFile, Unusable
from apps.connectors.models import Connector
from apps.connectors.slack.api import SLACK, SlackApi
from apps.connectors.slack.messages import SlackMessage


async def download(connector: Connector, file: SentFile) -> bytes:
    api = SlackApi(connector)
    # In a Slack Connect channel the event gives a file's id alone.
    if not file.source["url"]:
        described = await api.call("files.info", file=file.source["id"])
        [file] = SlackMessage.model_validate({"files": [described.get("file", {})]}).sent_files()
    if file.problem or not file.source["url"]:
        raise Unusable(file.problem or NOT_HANDED_OVER)
    return await downloads.download(
        SLACK,
        file.source["url"],
        name=file.name,
        trusted=lambda url: downloads.is_at(url, settings.FORMATION_SLACK_API_URL, subdomains=True),
        headers={"Authorization": f"Bearer {api.token}"},
    )
