"""What an operator needs to connect a chat platform."""

from asgiref.sync import async_to_sync
from django.conf import settings
from django.db.models.functions import Now

from apps.connectors.actions import can_load
from apps.connectors.chat.types import Finding
from apps.connectors.models import Connector, Kind, Listener
from apps.connectors.slack import setup as slack
from apps.connectors.teams import setup as teams
from apps.connectors.telegram import setup as telegram
from formation.encryption import MissingKey

_INTAKE_PATHS: dict[str, str] = {
    Kind.GENERIC: "/generic/events",
    Kind.SLACK: "/slack/{id}/events",
    Kind.TELEGRAM: "/telegram/{id}/updates",
    Kind.TEAMS: "/teams/{id}/messages",
}


def intake_url(connector: Connector, base_url: str) -> str:
    """`base_url` stands in for FORMATION_PUBLIC_URL where that is not set."""
    base_url = settings.FORMATION_PUBLIC_URL or base_url.rstrip("/")
    return base_url + _INTAKE_PATHS[connector.kind].format(id=connector.id)


def needs_listener(connector: Connector) -> bool:
    """Whether messages arrive only if a worker fetches them, or tells the platform where to post."""
    return connector.kind == Kind.TELEGRAM or bool(connector.credential("app_token"))


def slack_manifest(connector: Connector, base_url: str) -> str:
    """For Socket Mode if the connection has an app token, or Slack could not post to this server."""
    url = intake_url(connector, base_url)
    socket_mode = not url.startswith("https://") or (can_load(connector) and needs_listener(connector))
    return slack.manifest(connector.agent.name, None if socket_mode else url)


def connection_saved(connector: Connector) -> None:
    """Forget what was true of the old credentials. Workers notice new ones by themselves."""
    connector.cooldowns.all().delete()
    Listener.objects.filter(connector=connector).update(error="")


def check_connection(connector: Connector) -> list[Finding]:
    """Ask the platform, and say what stands between a message and its answer."""
    if not can_load(connector):
        return [Finding(False, str(MissingKey()))]
    findings = async_to_sync(_ask_platform)(connector)
    if not connector.agent.enabled:
        findings.append(Finding(False, "The agent is disabled, so it answers nobody."))
    if connector.kind == Kind.GENERIC:
        return findings
    findings.append(_check_listener(connector) if needs_listener(connector) else _check_public_url(connector))
    if not connector.allowed_actors:
        findings.append(Finding(False, 'Nobody may use this connection yet. Allow some user ids, or "*".'))
    return findings


async def _ask_platform(connector: Connector) -> list[Finding]:
    match connector.kind:
        case Kind.SLACK:
            return await slack.check(connector)
        case Kind.TELEGRAM:
            return await telegram.check(connector, telegram_webhook_url(connector))
        case Kind.TEAMS:
            return await teams.check(connector)
    return [Finding(True, "This server can read the connection's secret.")]


def telegram_webhook_url(connector: Connector) -> str | None:
    return intake_url(connector, "") if settings.FORMATION_PUBLIC_URL else None


def _check_listener(connector: Connector) -> Finding:
    listener = Listener.objects.filter(connector=connector, held_until__gt=Now()).first()
    if listener is None:
        return Finding(False, "No worker has taken up this connection. Start one with: formation worker")
    if listener.error:
        return Finding(False, f"The worker is receiving no messages. {listener.error}")
    return Finding(True, "A worker has taken up this connection.")


def _check_public_url(connector: Connector) -> Finding:
    platform = connector.get_kind_display()
    if settings.FORMATION_PUBLIC_URL.startswith("https://"):
        return Finding(True, f"{platform} must be set to post to {intake_url(connector, '')}.")
    if connector.conversations.exists():
        return Finding(True, f"{platform} has reached this server before.")
    other_way = ", or add an app_token to use Socket Mode" if connector.kind == Kind.SLACK else ""
    return Finding(
        False, f"{platform} posts only to a public HTTPS address. Set FORMATION_PUBLIC_URL{other_way}."
    )
