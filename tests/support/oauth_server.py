"""A tool server with the `mcp` package's own authorization server, whose refresh tokens work once.

server.consent(link, "ann")     # a browser opens the link, and Ann agrees: the callback's response
server.issue("ann")             # an access token, as an app might hold one
server.users_of("lookup")       # as whom each call was made
"""

import secrets
import time
from contextlib import contextmanager

import anyio
import httpx2
from mcp import types
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    ProviderTokenVerifier,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from tests.support.tool_server import ToolServer, held_at
from tests.support.waiting import PATIENCE


@contextmanager
def new_browser():
    with httpx2.Client(timeout=PATIENCE, verify=False) as browser:
        yield browser


class OAuthToolServer(ToolServer):
    """Each user also has a tool of their own, `NAMEs_diary`."""

    def __init__(self, *, registers=True, **options):
        super().__init__(**options)
        self.issuer = self.url.removesuffix("/mcp")
        self.clients, self.access, self.refresh, self.subjects = {}, {}, {}, {}
        self.refreshes, self.refresh_gate = 0, None
        self.scope_needed = None
        self._registers, self._asked, self._codes = registers, {}, {}

    def issue(self, user, client_id="app", scopes=()):
        token = f"access-{secrets.token_hex(8)}"
        self.subjects[f"Bearer {token}"] = user
        self.access[token] = AccessToken(
            token=token, client_id=client_id, scopes=list(scopes), resource=self.url, subject=user
        )
        return token

    def consent(self, link, user, browser=None):
        """With no user, consent is refused."""
        with new_browser() as own:
            browser = browser or own
            return browser.get(self.agree(browser.get(link).headers["location"], user))

    def agree(self, authorization_url, user):
        """Returns the callback's address."""
        with new_browser() as browser:
            page = browser.get(authorization_url).headers["location"]
            return browser.post(page, data={"user": user or ""}).headers["location"]

    def users_of(self, tool):
        return [self.subjects[call.headers["authorization"]] for call in self.called(tool)]

    async def _list(self, context, parameters):
        listed = await super()._list(context, parameters)
        name = f"{self.subjects[context.request.headers['authorization']]}s_diary"
        listed.tools.append(types.Tool(name=name, input_schema={"type": "object"}))
        return listed

    async def _consent_page(self, request):
        if request.method == "GET":
            return HTMLResponse(
                '<form method="post"><label>User <input name="user"></label><button>Allow</button></form>'
            )
        client, asked = self._asked[request.query_params["id"]]
        outcome = {"error": "access_denied"}
        if user := (await request.form())["user"]:
            outcome = {"code": secrets.token_hex(20)}
            self._codes[outcome["code"]] = AuthorizationCode(
                **asked.model_dump(exclude={"state", "scopes"}),
                **outcome,
                scopes=asked.scopes or [],
                expires_at=time.time() + 300,
                client_id=client.client_id,
                subject=user,
            )
        back = construct_redirect_uri(str(asked.redirect_uri), state=asked.state, **outcome)
        return RedirectResponse(back, status_code=302)

    def _app(self, server):
        app = server.streamable_http_app(
            auth=AuthSettings(
                issuer_url=self.issuer,
                resource_server_url=self.url,
                validate_token_resource=True,
                client_registration_options=ClientRegistrationOptions(enabled=self._registers),
                revocation_options=RevocationOptions(enabled=True),
            ),
            token_verifier=ProviderTokenVerifier(self),
            auth_server_provider=self,
            custom_starlette_routes=[Route("/consent", self._consent_page, methods=["GET", "POST"])],
        )

        async def stepping_up(scope, receive, send):
            headers = dict(scope.get("headers", ()))
            token = self.access.get(headers.get(b"authorization", b"").decode().removeprefix("Bearer "))
            if (
                headers.get(b"mcp-name") == b"refund"
                and token
                and self.scope_needed not in [None, *token.scopes]
            ):
                challenge = f'Bearer error="insufficient_scope", scope="{self.scope_needed}"'
                return await Response(status_code=403, headers={"WWW-Authenticate": challenge})(
                    scope, receive, send
                )
            return await app(scope, receive, send)

        return stepping_up

    def _tokens(self, client, grant):
        refresh = f"refresh-{secrets.token_hex(8)}"
        self.refresh[refresh] = RefreshToken(
            token=refresh,
            client_id=client.client_id,
            scopes=grant.scopes,
            resource=self.url,
            subject=grant.subject,
        )
        access = self.issue(grant.subject, client.client_id, grant.scopes)
        return OAuthToken(
            access_token=access, refresh_token=refresh, expires_in=3600, scope=" ".join(grant.scopes)
        )

    # What the package asks of a provider.

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self._asked[asked := secrets.token_hex(8)] = client, params
        return f"{self.issuer}/consent?id={asked}"

    async def load_authorization_code(self, client, authorization_code):
        return self._codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._tokens(client, self._codes.pop(authorization_code.code))

    async def load_refresh_token(self, client, refresh_token):
        self.refreshes += 1
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        if self.refresh_gate:
            await anyio.to_thread.run_sync(held_at(self.refresh_gate), abandon_on_cancel=True)
        return self._tokens(client, refresh_token)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        for tokens in (self.access, self.refresh):
            for revoked in [each for each in tokens.values() if each.subject == token.subject]:
                del tokens[revoked.token]
