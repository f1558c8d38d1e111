"""The route that asks a source's server for its tools."""

from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.views import UnderAgent
from apps.tools.actions import list_as_operator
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
        source = self.get_object()
        listing = list_as_operator(source, request.user.pk)
        if listing.error:
            raise Refusal(502, "source_unavailable", listing.error)
        found = {"tools": listing.tools, "unmatched": listing.stray_guards(source).names}
        return Response(self.get_serializer(found).data)
