"""The route that asks a source's server for its tools."""

from asgiref.sync import async_to_sync
from django.db import connection
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.views import UnderAgent
from apps.tools.credentials import Person, act_as
from apps.tools.listings import store_listing
from apps.tools.models import ToolSource
from formation.api.schema import RefusalSerializer
from formation.errors import Refusal


class ListedToolSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField()
    read_only = serializers.BooleanField()  # type: ignore[assignment]


class ToolListingSerializer(serializers.Serializer):
    tools = ListedToolSerializer(many=True, help_text="All that the server lists, offered or not.")
    unmatched = serializers.ListField(
        child=serializers.CharField(),
        help_text="The names in `confirmation_required` and `approval_required` that match none of them.",
    )


class ToolsOfSources(UnderAgent):
    queryset = ToolSource.objects.live()
    serializer_class = ToolListingSerializer

    @extend_schema(
        operation_id="list_tools",
        summary="List a source's tools",
        tags=["Tool sources"],
        responses={
            200: ToolListingSerializer,
            502: OpenApiResponse(RefusalSerializer, "`source_unavailable`: the message says why."),
        },
    )
    def retrieve(self, request: Request, *args: object, **path: object) -> Response:
        """Asks the server now. Later turns use its answer too, unless the source acts as each person.

        It is then asked as you, if you have signed in on its page in the admin.
        """
        from apps.tools.refreshing import ask_server  # The MCP SDK takes seconds to load.

        source = self.get_object()
        act_as(Person(operator_id=request.user.pk), [source])
        # Back to the pool, which must not run dry because another server is slow.
        connection.close()
        listing = async_to_sync(ask_server)(source)
        store_listing(source, listing)
        if listing.error:
            raise Refusal(502, "source_unavailable", listing.error)
        found = {"tools": listing.tools, "unmatched": listing.stray_guards(source).names}
        return Response(self.get_serializer(found).data)
