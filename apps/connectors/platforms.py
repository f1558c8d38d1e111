"""The table of chat platforms. A generic connection has no entry."""

from apps.connectors.chat.platform import Credential, Platform
from apps.connectors.models import EVERYONE, ConnectorKind
from apps.connectors.slack import platform as slack
from apps.connectors.teams import platform as teams
from apps.connectors.telegram import platform as telegram

PLATFORMS: dict[str, Platform] = {
    ConnectorKind.SLACK: slack.PLATFORM,
    ConnectorKind.TELEGRAM: telegram.PLATFORM,
    ConnectorKind.TEAMS: teams.PLATFORM,
}

KINDS_WITH_SECRET = (
    ConnectorKind.GENERIC,
    *(kind for kind, platform in PLATFORMS.items() if platform.check_secret),
)
KINDS_WITH_SCOPE = tuple(kind for kind, platform in PLATFORMS.items() if platform.has_scope)


def credentials_of(kind: str) -> tuple[Credential, ...]:
    return PLATFORMS[kind].credentials if kind in PLATFORMS else ()


def default_allowed_actors(kind: str) -> list[str]:
    # A workspace vouches for its members.
    return [EVERYONE] if kind in PLATFORMS and not PLATFORMS[kind].open_to_strangers else []


def has_previews(kind: str) -> bool:
    """Whether a worker must send drafts out. A generic connection's app reads them from the feed."""
    return kind in PLATFORMS


def previews_in_groups(kind: str) -> bool:
    return kind in PLATFORMS and PLATFORMS[kind].previews_in_groups
