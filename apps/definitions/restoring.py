"""Going back to a revision. It asks no server, so a bad prompt can be undone while one is down."""

from dataclasses import replace
from typing import Any

from django.db import transaction

from apps.agents.models import LanguageModel
from apps.definitions.changes import NARROW_TO_WIDE, warning_about
from apps.definitions.documents import CONNECTIONS, SOURCES, Settings, settings_of, state_at
from apps.definitions.errors import Fault, InvalidDefinition, Path, invalid
from apps.definitions.models import Revision, latest_number
from apps.definitions.writing import Author, Outcome, lock_agent, write
from apps.tools.models import ToolSource

_SAFEGUARDS = ("approval_required", "confirmation_required", "allowed_tools", "public_parts", "auth")


@transaction.atomic
def restore(revision: Revision, user: Any, *, dry_run: bool = False, seen: int | None = None) -> Outcome:
    """`seen` is the latest revision when the user was shown what would change."""
    agent = lock_agent(revision.agent.slug)
    if agent is None or seen not in (None, latest_number(agent)[0]):
        raise invalid((), "The agent has changed meanwhile, so nothing was restored. Look at it again.")
    then, notes = state_at(revision), []
    document: Settings = {
        **then.agent,
        **_renamed_models(revision),
        "slug": agent.slug,
        SOURCES: [],
        CONNECTIONS: [],
    }
    rows: dict[Path, Any] = {}

    connectors = {str(each.pk): each for each in agent.connectors.live()}
    for pk, settings in then.connections.items():
        if pk in connectors:
            rows[CONNECTIONS, len(document[CONNECTIONS])] = connectors[pk].pk
            document[CONNECTIONS].append(settings)
        else:
            notes.append(f"The connection “{settings['name']}” was removed, and stays so.")

    sources = {str(each.pk): each for each in agent.tool_sources.defer("listing").order_by("created_at")}
    # Of those that have had a name since, the live one, or else the last to be removed.
    newer = {
        each.name: each
        for each in sorted(sources.values(), key=lambda each: (not each.removed_at, each.removed_at or 0))
        if str(each.pk) not in then.tool_sources
        and not (each.removed_at and each.created_at < revision.created_at)
    }
    warnings: dict[str, str] = {}
    for stored in revision.settings[SOURCES]:
        settings = then.tool_sources[stored["id"]] | {"actors": stored["actors"]}
        # A removed source's rule is still in force, and binds the one that comes back for it.
        source = sources.get(stored["id"])
        if source is None or source.removed_at:
            source = newer.pop(settings["name"], source)
        if source and not source.removed_at:
            rows[SOURCES, len(document[SOURCES])] = source.pk
        else:
            notes.append(
                f"“{settings['name']}” was removed. It comes back without its secrets: enter them again."
            )
        if source and source.removed_at:
            warnings[settings["name"]] = _lost_safeguards(settings_of(source), settings)
        if source and (narrowed := _no_wider(settings, source)):
            notes.append(f"Who may see the results of “{settings['name']}” is not widened again.")
            settings |= narrowed
        document[SOURCES].append(settings)

    try:
        author = Author(user=user, action=f"Restored revision {revision.number}")
        outcome = write(document, author, dry_run=dry_run, rows=rows)
    except InvalidDefinition as error:
        raise InvalidDefinition(*(_reworded(fault, document) for fault in error.faults)) from None
    outcome.changes = [
        replace(change, warning=warnings.get(change.name, "")) if change.action == "added" else change
        for change in outcome.changes
    ]
    strays = ((source, source.stray_guards()) for source in outcome.sources if source.enabled)
    outcome.notes += notes + [f"{source}: {guards}" for source, guards in strays if guards.names]
    return outcome


def _lost_safeguards(at_removal: Settings, wanted: Settings) -> str:
    changed = (field for field in _SAFEGUARDS if at_removal[field] != wanted[field])
    return " ".join(filter(None, (warning_about(SOURCES, field, at_removal, wanted) for field in changed)))


def _renamed_models(revision: Revision) -> Settings:
    models = LanguageModel.objects.in_bulk(map(int, revision.model_names))
    ids = {role: revision.settings["agent"].get(f"{role}_id") for role in ("model", "fallback_model")}
    return {role: models[pk].name for role, pk in ids.items() if pk in models}


def _no_wider(wanted: Settings, present: ToolSource) -> Settings:
    """What must take the place of the revision's rule, if anything."""
    if NARROW_TO_WIDE.index(wanted["disclosure"]) > NARROW_TO_WIDE.index(present.disclosure):
        return {"disclosure": present.disclosure, "actors": present.actors}
    in_both = [actor for actor in wanted["actors"] if actor in present.actors]
    # Any list is narrower than a rule that lets everybody in. One that is not in force may be so later.
    narrows = wanted["disclosure"] == ToolSource.Disclosure.LISTED != present.disclosure
    return {"actors": in_both} if not narrows and in_both != wanted["actors"] else {}


def _reworded(fault: Fault, document: Settings) -> Fault:
    """Whoever restores has no document to look into, and cannot add a secret to it."""
    if len(fault.path) < 2 or fault.path[0] not in (SOURCES, CONNECTIONS):
        return fault
    section, index, *rest = fault.path
    message, moved, _ = fault.message.partition("In the same request")
    remedy = (
        "On the source’s page, set the old address with its credentials, and then restore." if moved else ""
    )
    return Fault((section, document[str(section)][index]["name"], *rest), message + remedy)
