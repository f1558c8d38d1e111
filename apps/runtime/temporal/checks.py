"""What `check --deploy` asks of Temporal."""

import asyncio
from collections.abc import Iterator
from typing import Any

from django.core.checks import CheckMessage, Error, Warning, register
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from apps.runtime.temporal.client import CALL_SECONDS, TEMPORAL_UNREACHABLE, connection_options

# A server with access control may refuse without saying whether the namespace exists.
_REFUSALS = (RPCStatusCode.NOT_FOUND, RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNAUTHENTICATED)


@register(deploy=True)
def namespace(**_: Any) -> Iterator[CheckMessage]:
    options = connection_options()
    address, name = options["target_host"], options.get("namespace", "default")
    try:
        asyncio.run(asyncio.wait_for(_describe_namespace(options), CALL_SECONDS))
    except TEMPORAL_UNREACHABLE as error:
        if isinstance(error, RPCError) and error.status in _REFUSALS:
            yield Error(
                f'Temporal at {address} has no namespace "{name}" that Formation may use, so no run can start.',
                hint="Create it with `temporal operator namespace create`, or correct TEMPORAL_NAMESPACE "
                "or the credentials.",
                id="formation.E030",
            )
        else:
            yield Warning(
                f"Temporal at {address} cannot be reached, so its namespace was not checked.",
                hint="Start it, or correct TEMPORAL_ADDRESS or the credentials.",
                id="formation.W030",
            )


async def _describe_namespace(options: dict[str, Any]) -> None:
    client = await Client.connect(**options)
    await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
