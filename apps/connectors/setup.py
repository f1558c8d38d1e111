"""What an operator needs to connect a chat platform."""

from dataclasses import dataclass

from apps.connectors.models import Connector, Kind

_INTAKE_PATHS: dict[str, str] = {
    Kind.GENERIC: "/generic/events",
    Kind.SLACK: "/slack/{id}/events",
    Kind.TELEGRAM: "/telegram/{id}/updates",
    Kind.TEAMS: "/teams/{id}/messages",
}


@dataclass(frozen=True)
class Finding:
    ok: bool
    message: str


def intake_url(connector: Connector, base_url: str) -> str:
    return base_url.rstrip("/") + _INTAKE_PATHS[connector.kind].format(id=connector.id)


def slack_manifest(connector: Connector, base_url: str) -> str:
    return "{}"


def check_connection(connector: Connector) -> list[Finding]:
    return []


def connection_saved(connector: Connector) -> None:
    """Call it after a connection is created, or its credentials or secret change."""
