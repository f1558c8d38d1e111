"""Making an agent what a document says. Each row goes through the operator API's serializer for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from django.contrib.admin.models import ADDITION, CHANGE
from django.contrib.auth.models import User
from django.db import transaction

from apps.agents.models import Agent
from apps.agents.support import only_supports
from apps.connectors.actions import rotate_secret
from apps.connectors.api.serializers import RotationSerializer
from apps.connectors.models import Connector, ConnectorKind
from apps.connectors.setup import connection_saved
from apps.connectors.verification import verifier_digest
from apps.definitions.changes import Change, changes_between, same
from apps.definitions.documents import (
    CONNECTIONS,
    NOTHING,
    SERIALIZERS,
    SOURCES,
    Settings,
    fields_of,
    live_rows,
    settings_of,
    state_of,
)
from apps.definitions.errors import Path, faults_under, invalid
from apps.definitions.models import revise_now, sign_as
from apps.definitions.secrets import SIGNING_SECRET, VARIABLE, fill, secret_names, stored_secrets
from apps.tools.models import ToolSource
from formation.audit import record_change

COMMAND = "apply_agent"
_SECTIONS = {ToolSource: SOURCES, Connector: CONNECTIONS}


@dataclass
class Outcome:
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Settings that the document does not name, and that are not at their default."""
    sources: list[ToolSource] = field(default_factory=list)
    """As written, in the document's order."""
    revision: int | None = None


@dataclass(frozen=True, kw_only=True)
class Author:
    user: Any = None
    """None for whoever runs a command on the server, who may do anything."""
    variables: Mapping[str, str] | None = None
    action: str = "Applied a definition"
    """For the change log."""


def write(
    document: Settings, author: Author, *, dry_run: bool = False, rows: Mapping[Path, Any] | None = None
) -> Outcome:
    """Asks no server. `rows` gives the ids of entries that are not to be matched by name."""
    with transaction.atomic():
        outcome = _Writing(author, rows or {}).write(document)
        if dry_run:
            transaction.set_rollback(True)
            outcome.revision = None
    return outcome


def lock_agent(slug: Any) -> Agent | None:
    """With its connections and sources, since saving a row writes all its columns."""
    agent = Agent.objects.select_for_update(no_key=True).filter(slug=slug).first()
    if agent:
        for manager in (agent.connectors, agent.tool_sources):
            list(live_rows(manager).select_for_update(no_key=True).values_list("pk"))
    return agent


class _Writing:
    def __init__(self, author: Author, rows: Mapping[Path, Any]) -> None:
        self.author, self.rows, self.outcome = author, rows, Outcome()
        self.view = SimpleNamespace(agent=None)
        request = SimpleNamespace(user=author.user or User(is_superuser=True))
        self.context = {"request": request, "view": self.view}

    def write(self, document: Settings) -> Outcome:
        _refuse_unknown(document, [*fields_of(Agent), SOURCES, CONNECTIONS], ())
        if not isinstance(slug := document.get("slug"), str):
            raise invalid(("slug",), "Give the agent’s slug, as text.")
        agent, user = lock_agent(slug.strip()), self.author.user
        if user and (only_supports(user) or (agent and not Agent.objects.operated_by(user).contains(agent))):
            raise Agent.DoesNotExist
        before = state_of(agent) if agent else NOTHING
        own = {name: value for name, value in document.items() if name in fields_of(Agent)}
        self.view.agent = agent = self._save(Agent, agent, own, ())

        for path, row, given in self._matched(Connector, agent.connectors, document):
            self._save(Connector, row, given, path)
        for path, row, given in self._matched(ToolSource, agent.tool_sources, document):
            settings = {"enabled": True} | _with_connector_ids(given, agent, path)
            self.outcome.sources.append(self._save(ToolSource, row, settings, path))
        for source in live_rows(agent.tool_sources).exclude(
            pk__in=[each.pk for each in self.outcome.sources]
        ):
            self._save(ToolSource, source, {"enabled": False}, (SOURCES,), is_named=False)

        self.outcome.changes[:0] = changes_between(before, state_of(agent))
        sign_as(user.get_username() if user else COMMAND)
        self.outcome.revision = revise_now(agent)
        return self.outcome

    def _matched(self, model: Any, manager: Any, document: Settings) -> list[tuple[Path, Any, Settings]]:
        section, stored = _SECTIONS[model], list(live_rows(manager))
        entries, noun = document.get(section, []), model._meta.verbose_name
        if not isinstance(entries, list):
            raise invalid((section,), "Give a list, or [] for none.")
        matched: list[tuple[Path, Any, Settings]] = []
        names = set()
        for index, given in enumerate(entries):
            path = (section, index)
            if not isinstance(given, dict):
                raise invalid(path, f"Give the {noun}’s fields, starting with its name.")
            _refuse_unknown(given, list(dict.fromkeys([*fields_of(model), *secret_names(model)])), path)
            if not isinstance(given.get("name"), str):
                raise invalid((*path, "name"), f"Give the {noun}’s name, as text.")
            name = given["name"].strip()
            if path in self.rows:
                found = [row for row in stored if row.pk == self.rows[path]]
            elif name in names:
                raise invalid((*path, "name"), f"An earlier {noun} has this name. Give each its own.")
            else:
                found = [row for row in stored if row.name == name and row.pk not in self.rows.values()]
            if len(found) > 1:
                message = f"The agent has {len(found)} {noun}s of this name. Rename them in the admin first."
                raise invalid((*path, "name"), message)
            names.add(name)
            matched.append((path, next(iter(found), None), given))
        return matched

    def _save(self, model: Any, row: Any, given: Settings, path: Path, *, is_named: bool = True) -> Any:
        is_new, old, old_secrets = row is None, settings_of(row) if row else {}, stored_secrets(row)
        for name, value in given.items():
            if name.endswith("url") and value != old.get(name) and VARIABLE.search(str(value)):
                raise invalid((*path, name), "Only a secret may be a variable. Write the address itself.")
        verifier = verifier_digest(row) if row and model is Connector else ""
        filled = fill(model, row, given, self.author.variables, path)
        data = filled.settings
        rotation = {SIGNING_SECRET: data.pop(SIGNING_SECRET)} if SIGNING_SECRET in data else {}
        with faults_under(path):
            if filled.partly_kept:
                # Only for the rule on origins: what stays stored was not given again.
                self._validated(model, row, {name: data[name] for name in data.keys() - filled.partly_kept})
            serializer = self._validated(model, row, data)
            # Written again, a secret would look new to whatever remembers its ciphertext.
            values = serializer.validated_data
            for name in [
                name for name in values if name in old_secrets and values[name] == old_secrets[name]
            ]:
                del values[name]
            row = serializer.save()
            if model is Connector:
                self._set_signing_secret(row, rotation, path, is_new=is_new)

        new, new_secrets = settings_of(row), stored_secrets(row)
        secrets = [
            name for name in old_secrets | new_secrets if old_secrets.get(name) != new_secrets.get(name)
        ]
        self.outcome.changes += [
            Change(
                section=_SECTIONS[model],
                name=row.name,
                field=name,
                before=name in old_secrets,
                after=name in new_secrets,
                is_secret=True,
            )
            for name in secrets
        ]
        if secrets and model is Connector:
            connection_saved(row, verifier_before=verifier)
        if is_named and not is_new:
            self._note_left_out(row, new, given)
        changed = [name for name in new if not same(old.get(name), new[name])] + secrets
        if self.author.user and changed:
            what = "added" if is_new else f"changed {', '.join(changed)}"
            message = f"{self.author.action}: {what}."
            record_change(self.author.user, row, message, flag=ADDITION if is_new else CHANGE)
        return row

    def _validated(self, model: Any, row: Any, data: Settings) -> Any:
        serializer = SERIALIZERS[model](row, data, partial=row is not None, context=self.context)
        serializer.is_valid(raise_exception=True)
        return serializer

    def _set_signing_secret(self, row: Connector, rotation: Settings, path: Path, *, is_new: bool) -> None:
        if row.kind != ConnectorKind.GENERIC:
            if rotation:
                raise invalid((*path, SIGNING_SECRET), f"This does not apply to a {row.kind} connection.")
        elif rotation:
            secret = RotationSerializer().run_validation(rotation)[SIGNING_SECRET]
            if secret != stored_secrets(row).get(SIGNING_SECRET):
                rotate_secret(row, secret=secret)
        elif is_new:
            self.outcome.notes.append(
                f"The connection “{row}” was given no secret, so it gets a random one. Rotate it to see one."
            )

    def _note_left_out(self, row: Any, settings: Settings, given: Settings) -> None:
        prefix = "" if isinstance(row, Agent) else f"{_SECTIONS[type(row)]}.{row.name}."
        for name in settings:
            column = row._meta.get_field(name)
            if name not in given and getattr(row, column.attname) != column.get_default():
                self.outcome.left_out.append(prefix + name)


def _refuse_unknown(given: Settings, known: list[str], path: Path) -> None:
    for name in given:
        if name not in known:
            raise invalid((*path, name), f"There is no such field. Use: {', '.join(known)}.")


def _with_connector_ids(source: Settings, agent: Agent, path: Path) -> Settings:
    if not isinstance(source.get("actors"), list):
        return source
    connectors, actors = list(live_rows(agent.connectors)), []
    for index, actor in enumerate(source["actors"]):
        if isinstance(actor, dict) and "connection" in actor:
            named = [each for each in connectors if each.name == actor["connection"]]
            if len(named) != 1:
                message = "Give the name of exactly one of this agent’s connections."
                raise invalid((*path, "actors", index, "connection"), message)
            others = {name: value for name, value in actor.items() if name != "connection"}
            actor = {**others, "connector_id": str(named[0].pk)}
        actors.append(actor)
    return source | {"actors": actors}
