from typing import Any

from rest_framework import authentication, exceptions
from rest_framework.request import Request

from apps.agents.models import ApiToken, token_digest


class BearerToken(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Any, ApiToken]:
        usable = ApiToken.objects.filter(revoked_at=None, user__is_active=True).select_related("user")
        try:
            token = usable.get(digest=token_digest(key))
        except ApiToken.DoesNotExist:
            raise exceptions.AuthenticationFailed(
                "The token is unknown or revoked, or its user is inactive. create_token makes a new one."
            ) from None
        return token.user, token


class AdminSession(authentication.SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, None] | None:
        user = request._request.user
        if not (user.is_active and user.is_staff):
            return None
        # Given DRF's request, the check would have DRF parse the body.
        self.enforce_csrf(request._request)  # type: ignore[arg-type]
        return user, None
