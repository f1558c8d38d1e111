"""MCP's OAuth, which the SDK carries out. Its user is a credential's row, so a flow's tokens are nobody's at first."""

from collections.abc import Generator, Sequence
from contextlib import suppress

import httpx2
from django.conf import settings
from mcp.client.oauth import (
    AuthorizationFailedError,
    AuthorizationRequest,
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from apps.tools.models import Credential, ToolSource
from apps.tools.oauth_store import Store
from formation.database import in_thread
from formation.encryption import MissingKey
from formation.outbound import PRIVATE_ADDRESS, PrivateAddress, outbound_client

CALLBACK_PATH = "/sign-in/callback/{issuer_hash}"
# A worker that dies in a refresh keeps the others from it for this long, and 40 seconds more.
TOKEN_SECONDS = 10


class _Bearer(httpx2.Auth):
    def __init__(self, token: str) -> None:
        self._token = token

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        request.headers["Authorization"] = f"Bearer {self._token}"
        yield request


def auth_for(source: ToolSource) -> httpx2.Auth | None:
    """It takes the place of any Authorization among the source's headers."""
    if not (credential := source.credential):
        return None
    return _Bearer(credential.token) if credential.token else _user(source, credential)


def _app(source: ToolSource, credential: Credential) -> OAuthApp:
    public_url, client = settings.FORMATION_PUBLIC_URL, None
    if source.oauth_client_id and source.oauth_issuer:
        client = RegisteredClient(
            issuer=source.oauth_issuer,
            client_id=source.oauth_client_id,
            client_secret=source.oauth_client_secret or None,
        )
    server = ServerSettings(
        client=client,
        token_timeout=TOKEN_SECONDS,
        # Only where an operator has entered such an address.
        allow_insecure_http=source.url.startswith("http:") or public_url.startswith("http:"),
    )
    return OAuthApp(
        "Formation",
        store=Store(credential.pk),
        redirect_uri=public_url + CALLBACK_PATH if public_url else None,
        server_settings={source.url: server},
        http_client_factory=outbound_client,
    )


def _user(source: ToolSource, credential: Credential) -> UserAuth:
    return _app(source, credential).auth(source.url, user_id=str(credential.pk))


async def start(
    source: ToolSource, flow: Credential, *, browser: str, scopes: Sequence[str]
) -> AuthorizationRequest:
    if source.oauth_client_id and not source.oauth_issuer:
        source.oauth_issuer = (await _user(source, flow).discover()).authorization_server.issuer
        unchanged = ToolSource.objects.filter(pk=source.pk, url=source.url, oauth_issuer="")
        await in_thread(
            unchanged.filter(oauth_client_id=source.oauth_client_id).update, oauth_issuer=source.oauth_issuer
        )
    return await _user(source, flow).start_authorization(session_id=browser, additional_scopes=scopes)


async def finish(source: ToolSource, flow: Credential, callback_url: str, *, browser: str) -> None:
    await _app(source, flow).finish_authorization(callback_url, user_id=str(flow.pk), session_id=browser)


async def granted_scopes(source: ToolSource, credential: Credential) -> Sequence[str]:
    with suppress(OAuthError, MissingKey):
        return (await _user(source, credential).status()).scopes
    return ()


async def revoke(source: ToolSource, credential: Credential) -> None:
    """Where its authorization server has a way to, and can be reached."""
    with suppress(OAuthError, MissingKey):
        await _user(source, credential).delete_tokens(revoke=True)


def advice_for(error: OAuthError | MissingKey) -> str:
    """For operators. The SDK's messages hold no secret, and no free text of a server's."""
    if isinstance(error, MissingKey) or _is_due_to(MissingKey, error):
        return str(MissingKey())
    if _is_due_to(PrivateAddress, error):
        return f"{error}. {PRIVATE_ADDRESS}"
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"{error.issuer} does not let Formation register itself. Register a client there, with the redirect URI "
            f"{error.redirect_uri} , and enter its id and any secret as this source's OAuth client."
        )
    # What follows the first sentence is advice for programmers.
    cause = str(error).split(". ")[0].removesuffix(".")
    if _is_due_to(OAuthUnavailableError, error):
        return f"The server or its authorization server is not answering as it should: {cause}."
    if error.error_code in ("invalid_client", "unauthorized_client"):
        return f"The authorization server refused Formation: {cause}. Enter the right OAuth client id and secret."
    if error.reason in ("issuer_not_listed", "client_issuer_mismatch"):
        return (
            "The server now names another authorization server than the one that its OAuth client was used with. "
            "If that is right, enter a client of the new one. To keep the id, save it empty first."
        )
    if isinstance(error, AuthorizationFailedError):
        return f"The authorization server did not finish it: {cause}. If that happens again, look in its log."
    return (
        f"The server's OAuth set-up cannot be used: {cause}. Enter the URL exactly as its makers give it. If it has "
        "no OAuth, have your app give each person's token, or call it with a token in the headers for everyone."
    )


def _is_due_to(kind: type[Exception], error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, kind) or _is_due_to(kind, error.__cause__))
