"""What an operator needs to connect a chat platform."""

from datetime import timedelta
from typing import Any

from asgiref.sync import async_to_sync
from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from apps.connectors.actions import can_load, stored_credentials
from apps.connectors.capabilities import Capability, refusal_message
from apps.connectors.chat.platform import platforms_can_post
from apps.connectors.chat.types import Finding
from apps.connectors.models import Connector, Fault, Listener
from apps.connectors.platforms import PLATFORMS
from apps.connectors.verification import is_verified, verifier_digest
from formation.encryption import MissingKey


def intake_url(connector: Connector, base_url: str) -> str:
    """`base_url` stands in for FORMATION_PUBLIC_URL where that is not set."""
    base_url = settings.FORMATION_PUBLIC_URL or base_url.rstrip("/")
    platform = PLATFORMS.get(connector.kind)
    return base_url + (platform.route.format(id=connector.id) if platform else "/generic/events")


def set_up_context(connector: Connector, base_url: str) -> dict[str, Any]:
    """For the steps in `templates/console/set_up/`."""
    url = intake_url(connector, base_url)
    context = {
        "connector": connector,
        "base_url": base_url,
        "has_public_url": platforms_can_post(),
        "intake_url": url,
        "stream_cap": min(settings.MESH_GENERIC_MAX_STREAMS_PER_INSTALL, settings.MESH_GENERIC_MAX_STREAMS),
    }
    if platform := PLATFORMS.get(connector.kind):
        context |= platform.set_up_context(connector.agent.name, url, stored_credentials(connector))
    return context


def needs_listener(connector: Connector) -> bool:
    listening = PLATFORMS[connector.kind].listening
    return listening is not None and listening.needed(connector)


def why_unverified(connector: Connector) -> str:
    """Empty unless a platform is to post to it, and no request has yet matched its credential."""
    platform = PLATFORMS.get(connector.kind)
    if not platform or not can_load(connector) or needs_listener(connector) or is_verified(connector):
        return ""
    return (
        f"No request from {platform.name} has matched {platform.verified_by} yet, and nothing else can test "
        "that. Send the bot a message."
    )


def connection_saved(connector: Connector, *, verifier_before: str = "") -> None:
    """Forget what was true of the old credentials. Workers notice new ones by themselves.

    Given its earlier `verifier_digest`, a wrong signature stands unless that credential has changed.
    """
    connector.cooldowns.all().delete()
    mended = [Fault.Code.UNAVAILABLE]
    if verifier_digest(connector) != verifier_before:
        mended.append(Fault.Code.INVALID_SIGNATURE)
    connector.faults.filter(code__in=mended).delete()
    Listener.objects.filter(connector=connector).update(error="")


def current_faults() -> QuerySet[Fault]:
    """Those whose cause has not been mended since."""
    # A message that got through shows that the secret is right, and that the request was a stranger's.
    heard_since = Connector.objects.filter(
        pk=OuterRef("connector"),
        conversations__updated_at__gt=OuterRef("last_at"),
        conversations__messages__created_at__gt=OuterRef("last_at"),
        conversations__messages__role="user",
    )
    outdated = Q(Exists(heard_since), code=Fault.Code.INVALID_SIGNATURE)
    outdated |= Q(code=Fault.Code.COMMANDS_DISABLED, connector__commands_enabled=True)
    for capability in Capability.values:
        outdated |= Q(message=refusal_message(capability), connector__capabilities__contains=[capability])
    return (
        Fault.objects.filter(last_at__gt=Now() - timedelta(hours=24)).exclude(outdated).order_by("-last_at")
    )


def check_connection(connector: Connector) -> list[Finding]:
    """Ask the platform, and say what stands between a message and its answer."""
    if not can_load(connector):
        return [Finding(False, str(MissingKey()))]
    if platform := PLATFORMS.get(connector.kind):
        findings = async_to_sync(platform.check)(connector)
    else:
        findings = [Finding(True, "This server can read the connection's secret.")]
    if not connector.agent.enabled:
        findings.append(Finding(False, "The agent is disabled, so it answers nobody."))
    faults = current_faults().filter(connector=connector)
    findings += [
        Finding(False, f"{fault.get_code_display()}, last at {fault.last_at:%H:%M} UTC. {fault.message}")
        for fault in faults
    ]
    if platform is None:
        return findings
    if needs_listener(connector):
        findings.append(_check_listener(connector))
    elif not is_verified(connector):
        findings.append(_check_public_url(connector))
    elif not any(fault.code == Fault.Code.INVALID_SIGNATURE for fault in faults):
        findings.append(Finding(True, f"A request from {platform.name} has matched {platform.verified_by}."))
    if not connector.allowed_actors:
        findings.append(Finding(False, 'Nobody may use this connection yet. Allow some user ids, or "*".'))
    if mistake := platform.actor_ids.mistake_in(connector.allowed_actors):
        findings.append(Finding(False, f"In allowed_actors: {mistake}"))
    return findings


def _check_listener(connector: Connector) -> Finding:
    listener = Listener.objects.filter(connector=connector, held_until__gt=Now()).first()
    if listener is None:
        return Finding(False, "No worker has taken up this connection. Start one with: formation worker")
    if listener.error:
        return Finding(False, f"The worker is receiving no messages. {listener.error}")
    return Finding(True, "A worker has taken up this connection.")


def _check_public_url(connector: Connector) -> Finding:
    platform = connector.get_kind_display()
    if platforms_can_post():
        return Finding(None, f"Not verified: {platform} must be set to post to {intake_url(connector, '')}.")
    if connector.conversations.exists():
        return Finding(
            None, f"Not verified: {platform} has reached this server before, perhaps with other credentials."
        )
    other_way = "".join(
        f", or add an {credential.name} to use {credential.turns_on}"
        for credential in PLATFORMS[connector.kind].credentials
        if not credential.required
    )
    return Finding(
        False, f"{platform} posts only to a public HTTPS address. Set FORMATION_PUBLIC_URL{other_way}."
    )
