from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView
from rest_framework.routers import SimpleRouter

from apps.agents.api.views import SLUG, Agents, Models
from apps.connectors.api.views import Connectors
from apps.console.api.actors import Actors
from apps.console.api.conversations import Conversations
from apps.console.api.runs import Runs
from apps.console.api.usage import UsageReport
from apps.definitions.api import Definitions, Revisions
from apps.tools.api import ToolSources
from apps.tools.tools_api import ToolsOfSources
from formation.api.refusals import no_such_route
from formation.api.schema import OnceGenerator

_AGENT = f"agents/(?P<slug>{SLUG})"

router = SimpleRouter(trailing_slash=False)
router.register("models", Models, "api-model")
router.register("agents", Agents, "api-agent")
router.register(f"{_AGENT}/connectors", Connectors, "api-connector")
router.register(f"{_AGENT}/tool-sources", ToolSources, "api-tool-source")
router.register(f"{_AGENT}/conversations", Conversations, "api-conversation")
router.register(f"{_AGENT}/runs", Runs, "api-run")
router.register(f"{_AGENT}/revisions", Revisions, "api-revision")

urlpatterns = [
    path("api/", include(router.urls)),
    re_path(
        f"^api/{_AGENT}/tool-sources/(?P<id>[^/.]+)/tools$",
        ToolsOfSources.as_view({"get": "retrieve"}, detail=True),
        name="api-tool-source-tools",
    ),
    re_path(
        f"^api/{_AGENT}/definition$",
        Definitions.as_view({"get": "retrieve", "put": "apply"}, detail=True),
        name="api-definition",
    ),
    re_path(f"^api/{_AGENT}/usage$", UsageReport.as_view({"get": "list"}), name="api-usage"),
    re_path(f"^api/{_AGENT}/actors/export$", Actors.as_view({"get": "export"}), name="api-actor-export"),
    re_path(f"^api/{_AGENT}/actors/erase$", Actors.as_view({"post": "erase"}), name="api-actor-erase"),
    path("api/schema", SpectacularAPIView.as_view(generator_class=OnceGenerator), name="api-schema"),
    path(
        "api/docs",
        SpectacularSwaggerView.as_view(url_name="api-schema", template_name="console/api_docs.html"),
        name="api-docs",
    ),
    re_path(r"^api(?![^/])", no_such_route),
]
