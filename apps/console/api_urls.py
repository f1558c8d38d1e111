from django.urls import include, path, re_path
from rest_framework.routers import SimpleRouter

from apps.agents.api.views import SLUG, Agents, Models
from apps.connectors.api.views import Connectors
from apps.tools.api import ToolSources
from formation.api.refusals import no_such_route

_AGENT = f"agents/(?P<slug>{SLUG})"

router = SimpleRouter(trailing_slash=False)
router.register("models", Models, "api-model")
router.register("agents", Agents, "api-agent")
router.register(f"{_AGENT}/connectors", Connectors, "api-connector")
router.register(f"{_AGENT}/tool-sources", ToolSources, "api-tool-source")

urlpatterns = [
    path("api/", include(router.urls)),
    re_path(r"^api(?![^/])", no_such_route),
]
