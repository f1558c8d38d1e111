"""Proving who we are to Microsoft, and checking that a request is Microsoft's."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import jwt
from django.conf import settings

from apps.connectors.chat.cache import LocalCache
from apps.connectors.chat.errors import OutcomeUnknown, TryLater, Unauthorized
from apps.connectors.chat.transport import call_platform, json_object, unlike_the_api
from apps.connectors.chat.types import Payload
from apps.connectors.models import Connector
from formation.errors import Refusal
from formation.json_body import parse_object

_LOGIN = "Microsoft's sign-in service"
_ISSUER = "https://api.botframework.com"
_CLOCK_TOLERANCE_SECONDS = 300
# A token lasts about an hour.
_TOKEN_SECONDS = 1800
_KEYS_SECONDS = 6 * 3600
# Anyone can name a key that we do not know, so that may cause only so many fetches.
_NEW_KEY_SECONDS = 60

_tokens: LocalCache[str] = LocalCache(expires=True)
_keys: LocalCache[dict[str, dict[str, Any]]] = LocalCache()


class AppLogin:
    def __init__(self, connector: Connector) -> None:
        self._credentials = tuple(map(connector.credential, ("tenant_id", "app_id", "app_password")))

    async def token(self) -> str:
        return await _tokens.get(self._credentials, self.sign_in, newer_than=_TOKEN_SECONDS)

    def forget_token(self) -> None:
        _tokens.forget(self._credentials)

    async def sign_in(self) -> str:
        tenant_id, app_id, password = self._credentials
        url = (
            f"{settings.FORMATION_TEAMS_LOGIN_URL.rstrip('/')}/{quote(tenant_id, safe='')}/oauth2/v2.0/token"
        )
        form = {
            "grant_type": "client_credentials",
            "client_id": app_id,
            "client_secret": password,
            "scope": f"{_ISSUER}/.default",
        }
        try:
            response = await call_platform(_LOGIN, "POST", url, data=form)
        except OutcomeUnknown as error:
            # Whatever became of it, the message that needs the token has not been sent.
            raise TryLater(str(error)) from None
        body = json_object(response)
        if token := body.get("access_token"):
            return token
        if response.status_code == 429:
            raise TryLater(f"{_LOGIN} answered HTTP 429: too many requests.")
        if "error" not in body:
            raise TryLater(unlike_the_api(_LOGIN, response))
        codes = re.findall(r"AADSTS\d+", str(body.get("error_description")))
        raise Unauthorized(_LOGIN, codes[0] if codes else str(body["error"])[:80])


async def signing_keys(*, newer_than: float = _KEYS_SECONDS) -> dict[str, dict[str, Any]]:
    return await _keys.get(settings.FORMATION_TEAMS_KEYS_URL, _fetch_keys, newer_than=newer_than)


async def _fetch_keys() -> dict[str, dict[str, Any]]:
    response = await call_platform("Microsoft's key service", "GET", settings.FORMATION_TEAMS_KEYS_URL)
    if not (keys := json_object(response).get("keys")):
        raise TryLater(unlike_the_api("Microsoft's key service", response))
    return {key["kid"]: key for key in keys}


def _forbidden(reason: str) -> Refusal:
    return Refusal(403, "invalid_signature", f"The bearer token {reason}.")


async def receive(connector: Connector, headers: Mapping[str, str], body: bytes) -> Payload:
    service_url = await _verify(connector, headers)
    activity = parse_object(body)
    _check_service_url(service_url, activity)
    return activity


async def _verify(connector: Connector, headers: Mapping[str, str]) -> str:
    """Return the service URL for which Microsoft vouches."""
    token = headers.get("Authorization", "").removeprefix("Bearer ")
    app_id = connector.credential("app_id").lower()
    try:
        key_id = jwt.get_unverified_header(token).get("kid", "")
        key = (await signing_keys()).get(key_id) or (await signing_keys(newer_than=_NEW_KEY_SECONDS)).get(
            key_id
        )
        if key is None or "msteams" not in key.get("endorsements", []):
            raise _forbidden("is not signed by a key that Microsoft uses for Teams")
        claims = jwt.decode(
            token,
            jwt.PyJWK(key, "RS256"),
            algorithms=["RS256"],
            issuer=_ISSUER,
            audience=[app_id, f"api://{app_id}", f"api://botid-{app_id}"],
            leeway=_CLOCK_TOLERANCE_SECONDS,
            options={"require": ["exp", "serviceurl"]},
        )
    except jwt.InvalidAudienceError:
        raise _forbidden("is for another bot than this connection's app_id") from None
    except jwt.PyJWTError:
        raise _forbidden("is missing, has expired or is not valid") from None
    return str(claims["serviceurl"])


def _check_service_url(claimed: str, activity: Mapping[str, Any]) -> None:
    """Our own token will be sent there."""
    if claimed.rstrip("/") != str(activity.get("serviceUrl")).rstrip("/"):
        raise _forbidden("is for another serviceUrl")
    origins = tuple(origin.rstrip("/") + "/" for origin in settings.FORMATION_TEAMS_SERVICE_ORIGINS)
    if not f"{claimed}/".startswith(origins):
        raise _forbidden("names a serviceUrl that is not in FORMATION_TEAMS_SERVICE_ORIGINS")
