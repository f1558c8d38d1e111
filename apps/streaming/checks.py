from collections.abc import Iterator
from typing import Any

import pgtrigger
from django.conf import settings
from django.core.checks import Tags, Warning, register
from django.db import DatabaseError


@register(deploy=True)
def stream_caps(**_: Any) -> Iterator[Warning]:
    if settings.MESH_GENERIC_MAX_STREAMS_PER_INSTALL > settings.MESH_GENERIC_MAX_STREAMS:
        yield Warning(
            "MESH_GENERIC_MAX_STREAMS_PER_INSTALL is above MESH_GENERIC_MAX_STREAMS, so it is never reached.",
            hint="Raise MESH_GENERIC_MAX_STREAMS too.",
            id="formation.W006",
        )


@register(Tags.database, deploy=True)
def triggers(databases: Any = None, **_: Any) -> Iterator[Warning]:
    if databases and not _triggers_are_on():
        yield Warning(
            "The triggers that keep feeds current are not all in place, so readers may miss messages.",
            hint="Run migrate, `pgtrigger install` and `pgtrigger enable`, then backfill_streams.",
            id="formation.W007",
        )


def _triggers_are_on() -> bool:
    try:
        return all(
            trigger.get_installation_status(model) == (pgtrigger.core.INSTALLED, True)
            for model, trigger in pgtrigger.registered()
        )
    except DatabaseError:
        return False
