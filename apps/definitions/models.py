"""Revisions. Triggers make them as a transaction commits, so no way of changing an agent goes round them."""

import json
from typing import Any

import pgtrigger
from django.contrib.admin.models import LogEntry
from django.db import connection, models, transaction
from django.db.models.signals import post_save
from django.dispatch import receiver

from apps.agents.models import Agent
from apps.connectors.models import Connector
from apps.tools.models import ToolSource
from formation.encryption import EncryptedField

# No model is told of these, and going back to an old prompt must not undo them.
_NOT_REVISED: dict[type[models.Model], set[str]] = {
    Agent: {"slug", "enabled", "daily_tokens_per_actor"},
    Connector: {"allowed_actors", "max_unfinished_per_actor", "webhook_url", "sign_in_return_url"},
    ToolSource: set(),
}


def revised_fields(model: type[models.Model]) -> list[Any]:
    """A new setting is among them by itself: `makemigrations` then renews the triggers."""
    return [
        field
        for field in model._meta.concrete_fields
        if field.editable
        and not isinstance(field, EncryptedField)
        and field.name not in {"agent", *_NOT_REVISED[model]}
    ]


_COLUMNS = json.dumps(
    {
        model._meta.db_table: ["id", "removed_at", *sorted(field.column for field in revised_fields(model))]
        for model in _NOT_REVISED
    }
)


class Revision(models.Model):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    # A username, or the command. Empty for an upgrade, or a change made in the database.
    author = models.TextField(blank=True)
    # The columns of `agent`, and of each of its `tool_sources` and `connections`.
    settings = models.JSONField()
    # By id, as they were then.
    model_names = models.JSONField()
    created_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["agent", "number"], name="one_revision_per_number")]

    def __str__(self) -> str:
        return f"Revision {self.number}"


def latest_number(agent: Any) -> models.QuerySet[Revision, Any]:
    return Revision.objects.filter(agent=agent).order_by("-number").values_list("number", flat=True)[:1]


def revise_now(agent: Agent) -> int:
    """Does what the commit would, for a caller who needs the number. It must be the transaction's last write."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT revise_agent(%s, %s)", [agent.pk, _COLUMNS])
        return cursor.fetchone()[0]


@transaction.atomic
def unlist_from_revisions(connector: Connector, actor_id: str) -> None:
    """For an erasure, the only change that a revision ever gets."""
    entry = {"connector_id": str(connector.pk), "actor_id": actor_id}
    naming = Revision.objects.filter(
        agent=connector.agent_id, settings__contains={"tool_sources": [{"actors": [entry]}]}
    )
    for revision in naming.select_for_update().order_by("number"):
        for source in revision.settings["tool_sources"]:
            source["actors"] = [actor for actor in source["actors"] if actor != entry]
        revision.save(update_fields=["settings"])


def sign_as(author: str) -> None:
    """Names the author of this transaction's revisions."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('formation.author', %s, true)", [author])


@receiver(post_save, sender=LogEntry)
def _sign_as_logged(instance: LogEntry, **_: Any) -> None:
    """Each change by an operator commits together with its entry in the admin's history."""
    if instance.content_type and instance.content_type.model_class() in _NOT_REVISED:
        sign_as(instance.user.get_username())


def _revising() -> list[pgtrigger.Trigger]:
    return [
        pgtrigger.Trigger(
            name="revise",
            when=pgtrigger.After,
            operation=pgtrigger.Insert | pgtrigger.Update,
            timing=pgtrigger.Deferred,
            func=f"PERFORM revise_if_changed(TG_TABLE_NAME, to_jsonb(OLD), to_jsonb(NEW), '{_COLUMNS}'); "
            "RETURN NULL;",
        )
    ]


class RevisedAgent(Agent):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = _revising()


class RevisedSource(ToolSource):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = _revising()


class RevisedConnector(Connector):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = _revising()
