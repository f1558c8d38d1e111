from django.urls import path

from apps.connectors.platforms import PLATFORMS
from apps.gateway import sign_in_pages
from apps.gateway.chat_views import platform_event

# A URL pasted into a platform's settings may gain a trailing slash, and platforms follow no redirects.
urlpatterns = [
    path(platform.route.format(id="<uuid:connector_id>").lstrip("/") + ending, platform_event, {"kind": kind})
    for kind, platform in PLATFORMS.items()
    for ending in ("", "/")
]
urlpatterns += [
    path("sign-in/callback/<issuer_hash>", sign_in_pages.callback),
    path("sign-in/<ticket>", sign_in_pages.begin),
]
