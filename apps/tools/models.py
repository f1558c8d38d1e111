"""MCP servers whose tools an agent may call, and who may see what comes of them."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models import F, Func, Q, Value
from django.db.models.functions import Now

from apps.agents.models import Agent
from apps.connectors.models import Connector
from apps.tools.guards import Roster, StrayGuards
from apps.tools.naming import model_names
from formation.credentials import origin_of
from formation.encryption import EncryptedField
from formation.limits import ID_CHARACTERS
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


class Listed(models.Model):
    """What a server last said of its tools, to everybody or to one person."""

    # A `Listing`, and when a worker last stored one or set out to refresh it.
    listing = models.JSONField(null=True, editable=False)
    listed_at = models.DateTimeField(null=True, editable=False)
    # The `Roster` of the last listing that succeeded. Unlike `listing`, it outlasts a new URL or new headers.
    last_listing = models.JSONField(default=dict, editable=False)

    class Meta:
        abstract = True


class ToolSource(Listed):
    class Auth(models.TextChoices):
        SHARED = "shared", "With the same headers for everyone"
        PER_ACTOR = "per_actor", "As each person, who signs in"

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
    auth = models.CharField(
        "call it",
        max_length=10,
        choices=Auth,
        default=Auth.SHARED,
        db_default=Auth.SHARED,
        help_text="A source that acts as each person is offered only in private, on connections that allow sign-ins.",
    )
    oauth_client_id = models.CharField(
        "OAuth client id",
        max_length=1000,
        blank=True,
        default="",
        db_default="",
        help_text="Only for an authorization server at which Formation cannot register itself.",
    )
    oauth_client_secret = EncryptedField(null=True, blank=True)
    # The authorization server that the client was first used with. Its secret goes to no other.
    oauth_issuer = models.TextField(default="", db_default="", editable=False)
    # For operators: why the last sign-in could not start or finish.
    sign_in_problem = models.TextField(default="", db_default="", editable=False)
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
    created_at = models.DateTimeField(auto_now_add=True)
    # The row outlives removal, because its disclosure rule still governs the conversations that used it.
    removed_at = models.DateTimeField(null=True, editable=False)

    objects = ToolSourceQuerySet.as_manager()

    credential: "Credential | None" = None
    """Whoever loaded it for one person sets theirs. Its requests are then made as that person."""

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, *args: Any, **options: Any) -> None:
        row = ToolSource.objects.filter(pk=self.pk)
        before = row.select_for_update(no_key=True).values_list("url", "oauth_client_id").first()
        super().save(*args, **options)
        if before is None:
            return
        now = row.defer("listing").get()
        moved = origin_of(now.url) != origin_of(before[0])
        if moved or now.removed_at or not now.is_per_actor:
            self.user_credentials.all().delete()
        if moved or now.oauth_client_id != before[1]:
            self.oauth_issuer = self.sign_in_problem = ""
            row.update(oauth_issuer="", sign_in_problem="")

    @property
    def is_per_actor(self) -> bool:
        return self.auth == self.Auth.PER_ACTOR

    @property
    def listed(self) -> Listed:
        """A server may list other tools for each person. What an operator is shown is the source's own listing."""
        return self.credential if self.credential and self.credential.connector_id else self

    def chooses(self, tool: str) -> bool:
        return self.allowed_tools is None or bool(self.names_for(tool, self.allowed_tools))

    def allows(self, tool: str) -> bool:
        """Whether a call may run now. The lists may have changed since its turn was offered the tool."""
        read_only = Roster.stored(self.listed.last_listing).tools.get(tool, False)
        return self.chooses(tool) and not self.stray_guards().hold_back(read_only=read_only)

    def stray_guards(self, tools: Mapping[str, bool] | None = None) -> StrayGuards:
        """Against `tools`, which says whether each is read-only, or else against the last listing."""
        roster = Roster.stored(self.listed.last_listing)
        if tools is not None:
            roster = replace(roster, tools=tools)
        elif not self.listed.last_listing:
            return StrayGuards([], guarded_a_read=False)
        # A person who has only some of the tools that the operator saw has none that was renamed.
        if (
            self.listed is not self
            and roster.tools.keys() <= (seen := Roster.stored(self.last_listing)).tools.keys()
        ):
            roster = seen
        return roster.strays(self._guards(), self._aliases)

    def roster_after(self, tools: Mapping[str, bool]) -> Roster:
        earlier = Roster.stored(self.listed.last_listing or self.last_listing)
        return earlier.followed_by(tools, self._guards(), self._aliases)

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


def unexpired() -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=Now())


class CredentialQuerySet(models.QuerySet["Credential"]):
    @transaction.atomic
    def delete(self) -> tuple[int, dict[str, int]]:
        """A refresh locks the credential and then its values. Django would take them the other way round."""
        locked = list(self.select_for_update(of=["self"]).order_by("pk").values_list("pk", flat=True))
        return models.QuerySet(Credential).filter(pk__in=locked).delete()


class Credential(Listed):
    """One person's access to one source: a token that their app gave, or the outcome of an OAuth flow."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    source = models.ForeignKey(ToolSource, models.CASCADE, related_name="user_credentials")
    # The source's, when it was given. It is sent to no other.
    origin = models.CharField(max_length=2000)
    # It is for an actor on a connection, or for an operator.
    connector = models.ForeignKey(Connector, models.CASCADE, null=True, related_name="+", db_index=False)
    actor_id = models.CharField(max_length=ID_CHARACTERS, blank=True)
    operator = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    # Until that person has brought the flow's code, someone else may have consented, and it serves nobody.
    is_bound = models.BooleanField(default=False)
    token = EncryptedField(null=True)
    # Of the token, or of a flow that is not bound yet.
    expires_at = models.DateTimeField(null=True)
    # What the server has since asked for, and the next flow should request.
    wanted_scopes = models.JSONField(default=list)

    # Of the flow: the link that began it, and digests of its OAuth state and of its one-time code.
    ticket = models.TextField(blank=True)
    state = models.CharField(max_length=64, null=True, unique=True)  # noqa: DJ001
    code = models.CharField(max_length=64, null=True, unique=True)  # noqa: DJ001
    created_at = models.DateTimeField(db_default=Now())

    objects = CredentialQuerySet.as_manager()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["source", *whose], condition=Q(is_bound=True), name=f"one_credential_per_{name}"
            )
            for name, whose in (("actor", ["connector", "actor_id"]), ("operator", ["operator"]))
        ]
        indexes = [models.Index(fields=["connector", "actor_id"], name="credential_by_actor")]

    def __str__(self) -> str:
        return f"Credential {str(self.id)[:8]}"


class OAuthValue(models.Model):
    """What the MCP SDK keeps for a credential: its tokens, its registration and its flow."""

    credential = models.ForeignKey(Credential, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=128)
    value = EncryptedField()
    expires_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["credential", "key"], name="one_value_per_key")]

    def __str__(self) -> str:
        return self.key


class ToolSession(models.Model):
    """A session that a run has with a source's server. It is deleted when it is closed."""

    # No foreign key: the session of a run that was erased has yet to be closed.
    run_id = models.UUIDField()
    source = models.ForeignKey(ToolSource, models.CASCADE, related_name="+")
    url = models.CharField(max_length=2000)
    # Whose it is, where the source acts as a person. No constraint, as that may be deleted at any moment.
    credential = models.ForeignKey(
        Credential, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    handshake = EncryptedField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run_id", "source"], name="one_session_per_run")]

    def __str__(self) -> str:
        return f"Session of run {str(self.run_id)[:8]}"
