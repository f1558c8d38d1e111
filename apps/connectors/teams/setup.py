"""Checking a Teams bot."""

import re

from apps.connectors.chat.errors import PlatformError, Unauthorized
from apps.connectors.chat.types import Finding
from apps.connectors.models import Connector
from apps.connectors.teams.auth import AppLogin, signing_keys

_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_REMEDIES = {
    "AADSTS7000215": ("app_password", "Copy the client secret's Value, not its ID."),
    "AADSTS7000222": ("app_password", "The client secret has expired. Make a new one."),
    "AADSTS700016": ("app_id", "That tenant has no such app. Copy the Application (client) ID."),
    "AADSTS90002": ("tenant_id", "Copy the Directory (tenant) ID."),
}
_ANY_REMEDY = ("app_id, app_password or tenant_id", "Compare them with the app registration.")


async def check(connector: Connector) -> list[Finding]:
    findings = []
    if not _GUID.fullmatch(connector.credential("tenant_id")):
        findings.append(Finding(False, "tenant_id must be the Directory (tenant) ID, not a domain name."))
    try:
        await AppLogin(connector).sign_in()
        findings.append(Finding(True, "Microsoft accepts app_id and app_password."))
        await signing_keys()
    except Unauthorized as error:
        credential, remedy = _REMEDIES.get(error.code, _ANY_REMEDY)
        findings.append(Finding.of(credential, error, remedy))
    except PlatformError as error:
        findings.append(Finding(False, str(error)))
    return findings
