"""The signed routes are plain ASGI apps. These stand-ins describe them to drf-spectacular, and are never served."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, OpenApiWebhook, extend_schema
from rest_framework.views import APIView

from apps.console.api import signed_shapes as shapes
from apps.gateway import serializers as bodies
from apps.streaming.serializers import SnapshotRequestSerializer, StreamRequestSerializer
from formation.api.schema import RefusalSerializer

_ON_EVERY_ROUTE = {
    400: "`invalid_request`",
    401: "`invalid_signature` or `stale_timestamp`",
    403: "`agent_disabled`",
    413: "`too_large`",
    503: "`unavailable`, with `Retry-After`.",
}
_NEEDS_CAPABILITY = {403: "`agent_disabled`, `capability_disabled` or `feed_unavailable`"}
_DONE = {200: OpenApiResponse({"type": "object"}, "Done.")}


def _endpoint(path: str, *, responses: dict[Any, Any], refused: dict[int, str], **operation: Any) -> Any:
    texts = sorted((_ON_EVERY_ROUTE | refused).items())
    refusals = {status: OpenApiResponse(RefusalSerializer, text) for status, text in texts}

    class StandIn(APIView):
        @extend_schema(
            tags=["Signed routes"],
            auth=[{"install": [], "timestamp": [], "signature": []}],  # type: ignore[list-item]
            responses=responses | refusals,
            **operation,
        )
        def post(self, request: Any) -> None: ...

    return path, path, "POST", StandIn.as_view()


def add_signed_routes(endpoints: list[Any]) -> list[Any]:
    return [
        *endpoints,
        _endpoint(
            "/generic/events",
            operation_id="send_message",
            summary="Send a message",
            description="Answers once the message and its queued run are committed. Unknown fields are ignored.",
            request=bodies.MessageRequestSerializer,
            responses={202: shapes.ReceiptSerializer},
            refused={
                403: "`agent_disabled`, `capability_disabled`, `commands_disabled` or `feed_unavailable`",
                404: "`not_found`: `replaces` names no earlier message.",
                409: "`message_conflict`, `conversation_busy` or `conversation_unavailable`",
                429: "`too_many_queued` or `over_budget`, with `Retry-After`.",
            },
        ),
        _endpoint(
            "/generic/conversations/snapshot",
            operation_id="snapshot_conversation",
            summary="Take a snapshot",
            description="A conversation that does not exist, or is not this actor's to read, is empty.",
            request=SnapshotRequestSerializer,
            responses={200: shapes.SnapshotSerializer},
            refused={},
        ),
        _endpoint(
            "/generic/conversations/stream",
            operation_id="stream_conversation",
            summary="Subscribe",
            description=(
                "Server-sent events that follow `after_sequence`, for at most two minutes. The end of the stream "
                "says nothing about the run: subscribe again from the last sequence that you applied."
            ),
            parameters=[
                OpenApiParameter("Last-Event-ID", int, "header", description="Must equal `after_sequence`.")
            ],
            request=StreamRequestSerializer,
            responses={
                (200, "text/event-stream"): OpenApiResponse(
                    shapes.FrameSerializer,
                    "Comments are heartbeats. After a frame named `resnapshot`, take a new snapshot.",
                )
            },
            refused={
                403: "`agent_disabled` or `feed_unavailable`",
                410: "`cursor_expired`: take a new snapshot.",
                429: "`too_many_streams`, with `Retry-After`.",
                503: "`at_capacity` or `unavailable`, with `Retry-After`.",
            },
        ),
        _endpoint(
            "/generic/runs/cancel",
            operation_id="cancel_own_run",
            summary="Stop an answer",
            description="Needs `commands_enabled`. Repeating it, or cancelling a finished run, changes nothing.",
            request=bodies.CancelRequestSerializer,
            responses={202: shapes.CancellationSerializer},
            refused={403: "`agent_disabled`, `commands_disabled` or `feed_unavailable`"},
        ),
        _endpoint(
            "/generic/conversations/list",
            operation_id="list_own_conversations",
            summary="List an actor's conversations",
            description="Needs `history`. Those that the actor may read, the latest activity first.",
            request=bodies.ListRequestSerializer,
            responses={200: shapes.ConversationListSerializer},
            refused={403: "`agent_disabled` or `capability_disabled`"},
        ),
        _endpoint(
            "/generic/conversations/rename",
            operation_id="rename_conversation",
            summary="Rename a conversation",
            description="Needs `history`.",
            request=bodies.RenameRequestSerializer,
            responses=_DONE,
            refused=_NEEDS_CAPABILITY,
        ),
        _endpoint(
            "/generic/conversations/erase",
            operation_id="erase_own_conversation",
            summary="Erase a conversation",
            description="Needs `history`. It cancels the runs and removes all text. Repeating it changes nothing.",
            request=bodies.EraseRequestSerializer,
            responses=_DONE,
            refused=_NEEDS_CAPABILITY,
        ),
        _endpoint(
            "/generic/inputs/respond",
            operation_id="respond_input",
            summary="Confirm or deny a tool call",
            description="Needs `confirm`. Only the actor who asked may answer, and the first decision stands.",
            request=bodies.RespondRequestSerializer,
            responses={200: shapes.InputResultSerializer},
            refused=_NEEDS_CAPABILITY | {404: "`not_found`", 409: "`already_decided`"},
        ),
        _endpoint(
            "/generic/messages/rate",
            operation_id="rate_message",
            summary="Rate a reply",
            request=bodies.RateRequestSerializer,
            responses=_DONE,
            refused={403: "`agent_disabled` or `feed_unavailable`", 404: "`not_found`"},
        ),
        _endpoint(
            "/generic/attachments/upload",
            operation_id="upload_attachment",
            summary="Upload a file",
            description="Needs `attachments`. A PNG, JPEG, WebP, GIF, PDF or text file, for a message to name "
            "within a day. The same name and bytes give the same id.",
            request=bodies.UploadRequestSerializer,
            responses={201: shapes.UploadSerializer},
            refused=_NEEDS_CAPABILITY
            | {
                400: "`invalid_request` or `unsupported_file`",
                429: "`too_many_uploads`, with `Retry-After`.",
            },
        ),
        _endpoint(
            "/generic/attachments/read",
            operation_id="read_attachment",
            summary="Read a file",
            description="Needs `attachments`. A proxy passes on the headers, which keep a browser from running it.",
            request=bodies.ReadAttachmentRequestSerializer,
            responses={(200, "*/*"): OpenApiResponse({"type": "string", "format": "binary"}, "The file.")},
            refused=_NEEDS_CAPABILITY | {404: "`not_found`"},
        ),
    ]


DELIVERY_WEBHOOK = OpenApiWebhook(
    "delivery",
    extend_schema(
        tags=["Webhooks"],
        summary="A reply, progress notice, failure or confirmation",
        description=(
            "Posted to a generic connection's `webhook_url`, at least once. It carries `X-Mesh-Install`, "
            "`X-Mesh-Timestamp` and `X-Mesh-Signature`, made as for a request but over "
            "`v1:out:<timestamp>:<exact body bytes>`."
        ),
        request=shapes.WebhookSerializer,
        responses={"2XX": OpenApiResponse(description="Received. Any other answer is retried for 24 hours.")},
    ),
)


def add_webhook_components(result: dict[str, Any], generator: Any, **_: Any) -> dict[str, Any]:
    """drf-spectacular writes the components out before it has looked at the webhooks."""
    result["components"]["schemas"] = generator.registry.build({})["schemas"]
    return result
