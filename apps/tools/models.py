"""MCP servers whose tools an agent may call, and who may see what comes of them."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import F, Func, Value

from apps.agents.models import Agent
from apps.tools.guards import Roster, StrayGuards
from apps.tools.naming import model_names
from formation.encryption import EncryptedField
from formation.outbound import validate_headers, validate_outbound_url


def validate_actors(value: Any) -> None:
    def is_actor(entry: Any) -> bool:
        try:
            # Matched as text in SQL, so the id must be in the form that Postgres writes.
            canonical = str(uuid.UUID(entry["connector_id"])) == entry["connector_id"]
            return canonical and isinstance(entry["actor_id"], str) and len(entry) == 2
        except (AttributeError, KeyError, TypeError, ValueError):
            return False

    if not isinstance(value, list) or not all(map(is_actor, value)):
        raise ValidationError("Enter a list of objects, each with a connector_id and an actor_id.")


def validate_tool_names(value: Any) -> None:
    if not isinstance(value, list) or not all(isinstance(name, str) and name for name in value):
        raise ValidationError("Enter a list of tool names.")


class ToolSourceQuerySet(models.QuerySet["ToolSource"]):
    def live(self) -> "ToolSourceQuerySet":
        return self.filter(removed_at=None)

    def usable_in(self, *, audience: str, connector_id: uuid.UUID, actor_id: str) -> "ToolSourceQuerySet":
        disclosable = Func(
            F("disclosure"),
            F("actors"),
            Value(audience),
            Value(connector_id),
            Value(actor_id),
            function="source_disclosable",
            output_field=models.BooleanField(),
        )
        return self.live().filter(disclosable, enabled=True)


class ToolSource(models.Model):
    class Disclosure(models.TextChoices):
        EVERYONE = "everyone", "Everyone, channels too"
        PRIVATE = "private", "Any one person, in private"
        LISTED = "listed", "The listed people, in private"
        NOBODY = "nobody", "Nobody"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="tool_sources")
    name = models.CharField(max_length=200)
    url = models.CharField(
        "URL",
        max_length=2000,
        validators=[validate_outbound_url],
        help_text="An MCP server that speaks streamable HTTP.",
    )
    headers = EncryptedField(default=dict, blank=True, validators=[validate_headers])
    enabled = models.BooleanField(
        default=True, help_text="Turn this off to pause the source. That hides nothing."
    )
    disclosure = models.CharField(
        max_length=10,
        choices=Disclosure,
        default=Disclosure.PRIVATE,
        help_text="Narrowing this hides conversations that used the source from anyone it leaves out.",
    )
    public_parts = models.BooleanField(
        "show links and cards",
        default=False,
        db_default=False,
        help_text="Readers get the links in its results as a reply's sources, and its cards. The rest stays private.",
    )
    actors = models.JSONField(default=list, blank=True, validators=[validate_actors])
    allowed_tools = models.JSONField(
        null=True, blank=True, validators=[validate_tool_names], help_text="Tools to offer. Null offers all."
    )
    confirmation_required = models.JSONField(
        default=list,
        db_default=[],
        blank=True,
        validators=[validate_tool_names],
        help_text="Tools that wait for the person who asked.",
    )
    approval_required = models.JSONField(
        default=list,
        blank=True,
        validators=[validate_tool_names],
        help_text="Tools that wait for an operator.",
    )
    # A `Listing`, and when a worker last stored one or set out to refresh it.
    listing = models.JSONField(null=True, editable=False)
    listed_at = models.DateTimeField(null=True, editable=False)
    # The `Roster` of the last listing that succeeded. Unlike `listing`, it outlasts a new URL or new headers.
    last_listing = models.JSONField(default=dict, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    # The row outlives removal, because its disclosure rule still governs the conversations that used it.
    removed_at = models.DateTimeField(null=True, editable=False)

    objects = ToolSourceQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def chooses(self, tool: str) -> bool:
        return self.allowed_tools is None or bool(self.names_for(tool, self.allowed_tools))

    def allows(self, tool: str) -> bool:
        """Whether a call may run now. The lists may have changed since its turn was offered the tool."""
        read_only = Roster.stored(self.last_listing).tools.get(tool, False)
        return self.chooses(tool) and not self.stray_guards().hold_back(read_only=read_only)

    def stray_guards(self, tools: Mapping[str, bool] | None = None) -> StrayGuards:
        """Against `tools`, which says whether each is read-only, or else against the last listing."""
        roster = Roster.stored(self.last_listing)
        if tools is not None:
            roster = Roster(tools=tools, read_only_names=roster.read_only_names)
        elif not self.last_listing:
            return StrayGuards([], guarded_a_read=False)
        return roster.strays(self._guards(), self._aliases)

    def roster_after(self, tools: Mapping[str, bool]) -> Roster:
        return Roster.stored(self.last_listing).followed_by(tools, self._guards(), self._aliases)

    def model_names(self, tool: str) -> tuple[str, str, str]:
        return model_names(tool, source_name=self.name, source_id=self.id)

    def names_for(self, tool: str, among: Iterable[str], *, offered_as: Iterable[str] = ()) -> list[str]:
        """Operators may know a tool by its server's name or by one that a model is given, and in any case."""
        known_as = self._aliases(tool) | {name.casefold() for name in offered_as}
        return [name for name in among if name.casefold() in known_as]

    def _aliases(self, tool: str) -> set[str]:
        return {name.casefold() for name in (tool, f"{self.name}_{tool}", *self.model_names(tool))}

    def _guards(self) -> list[str]:
        return [*self.confirmation_required, *self.approval_required]


class ToolSession(models.Model):
    """A session that a run has with a source's server. It is deleted when it is closed."""

    # No foreign key: the session of a run that was erased has yet to be closed.
    run_id = models.UUIDField()
    source = models.ForeignKey(ToolSource, models.CASCADE, related_name="+")
    url = models.CharField(max_length=2000)
    handshake = EncryptedField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run_id", "source"], name="one_session_per_run")]

    def __str__(self) -> str:
        return f"Session of run {str(self.run_id)[:8]}"
