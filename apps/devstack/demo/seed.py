"""The demo's records: made once, and afterwards changed only where what `dev` was given has changed."""

import secrets
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from apps.agents.models import Agent, ApiToken, LanguageModel
from apps.connectors.capabilities import Capability
from apps.connectors.models import Connector
from apps.definitions.writing import Author, write
from apps.devstack.files import read_json, write_json
from apps.tools.models import ToolSource
from formation.credentials import origin_of

OPERATOR = "admin"
SCRIPTED, FROM_ENVIRONMENT = "scripted", "from-environment"
CONNECTION = "Demo app"

Fields = dict[str, str]


def prepare_demo(state_file: Path, *, demo_url: str, provider: Fields | None) -> None:
    state = read_json(state_file)
    model_name = FROM_ENVIRONMENT if provider else SCRIPTED
    model_fields = provider or {"base_url": f"{demo_url}/v1", "model": "scripted"}
    tools_url = f"{demo_url}/mcp"

    with transaction.atomic():
        # With no user at all, the database is new, or the commit after the file was written never came.
        if not state or not User.objects.exists():
            model, _ = LanguageModel.objects.get_or_create(name=model_name, defaults=model_fields)
            state = _seed(model, tools_url) | {"model_name": model_name, "applied": {}}
            # Before the commit, so that no crash leaves an operator whose password is lost.
            write_json(state_file, state)
        _follow_model(state, model_name, model_fields)
        if not state.get("hands_over"):
            _allow_handing_over(state)
        if not state.get("public_parts"):
            ToolSource.objects.filter(pk=state["source_id"], url=state["tools_url"]).update(public_parts=True)
            state["public_parts"] = True
        if not state.get("summarizes"):
            Agent.objects.filter(pk__in=state["agent_ids"]).update(summarize_history=True)
            state["summarizes"] = True
        # Small models never call `begin_answer`. The scripted one does, and so shows the default.
        if state.get("stream_remarks", False) != bool(provider):
            _shop_connection(state).update(stream_remarks=bool(provider))
            state["stream_remarks"] = bool(provider)
        ToolSource.objects.filter(pk=state["source_id"], url=state["tools_url"]).update(url=tools_url)
        state["tools_url"] = tools_url
    write_json(state_file, state | _report(state))


def _seed(model: LanguageModel, tools_url: str) -> dict[str, Any]:
    if User.objects.filter(username=OPERATOR).exists():
        raise SystemExit("demo.json is missing from the data folder. Restore it, or use a new --data-dir.")
    password = secrets.token_hex(8)
    operator = User.objects.create_superuser(OPERATOR, password=password)
    shop, plain = _definition("demo"), _definition("demo-plain")
    shop["tool_sources"][0]["url"] = tools_url
    for document in (shop, plain):
        write(document | {"model": model.name}, Author())
    agents = [Agent.objects.get(slug=document["slug"]) for document in (shop, plain)]
    operator.agents.add(*agents)
    return {
        "password": password,
        "api_token": ApiToken.objects.issue(operator, name="dev.json"),
        "agent_ids": [str(agent.pk) for agent in agents],
        "install_id": str(agents[1].connectors.get().pk),
        "source_id": str(agents[0].tool_sources.get().pk),
        "tools_url": tools_url,
    }


def _definition(slug: str) -> dict[str, Any]:
    # Most starts seed nothing, and need not load YAML.
    from apps.definitions.files import AgentFile

    file = Path(__file__).with_name(f"{slug}.yaml")
    return AgentFile(file.name, file.read_bytes()).read()


def _shop_connection(state: dict[str, Any]) -> QuerySet[Connector]:
    return Connector.objects.live().filter(agent=state["agent_ids"][0], name=CONNECTION)


def _allow_handing_over(state: dict[str, Any]) -> None:
    """Once, and so for a data folder from an earlier release too."""
    when = _definition("demo")["hand_over_when"]
    Agent.objects.filter(pk=state["agent_ids"][0], hand_over_when="").update(hand_over_when=when)
    for connector in Connector.objects.live().filter(agent__in=state["agent_ids"], name=CONNECTION):
        connector.capabilities = [
            *dict.fromkeys([*connector.capabilities, Capability.POST, Capability.HANDOVER])
        ]
        connector.save(update_fields=["capabilities"])
    state["hands_over"] = True


def _follow_model(state: dict[str, Any], name: str, fields: Fields) -> None:
    """Apply what differs from the last start, and so leave the operator's other edits alone."""
    applied = state["applied"].get(name, {})
    changed = {field: value for field, value in fields.items() if applied.get(field) != value}
    if stored := LanguageModel.objects.filter(name=name).first():
        changed = _with_its_own_credentials(stored, changed, fields)
    if changed or name != state["model_name"]:
        model, _ = LanguageModel.objects.update_or_create(name=name, defaults=changed, create_defaults=fields)
        Agent.objects.filter(pk__in=state["agent_ids"], model__name=state["model_name"]).update(model=model)
    state["applied"][name] = fields
    state["model_name"] = name


def _with_its_own_credentials(model: LanguageModel, changed: Fields, fields: Fields) -> dict[str, Any]:
    """The variables' key and address go together, and what the operator stored for another origin is dropped."""
    if not changed.keys() & {"base_url", "api_key"} or origin_of(model.base_url) == origin_of(
        fields["base_url"]
    ):
        return changed
    return {**changed, "base_url": fields["base_url"], "api_key": fields.get("api_key", ""), "headers": None}


def _report(state: dict[str, Any]) -> dict[str, Any]:
    """What `dev` shows, as it is now: the operator may have rotated, renamed or deleted any of it."""
    operator = User.objects.filter(username=OPERATOR).first()
    connector = Connector.objects.live().filter(pk=state["install_id"]).first()
    models = LanguageModel.objects.filter(agents__in=state["agent_ids"]).distinct()
    return {
        "credentials": {
            "admin_user": OPERATOR,
            "admin_password": state["password"]
            if operator and operator.check_password(state["password"])
            else None,
            "api_token": state["api_token"],
            "install_id": connector and str(connector.id),
            "install_secret": connector and connector.secret,
        },
        "model": ", ".join(map(_describe, models)) or "none, as the demo agents were deleted",
        "shows_remarks": _shop_connection(state).filter(streaming_enabled=True, stream_remarks=True).exists(),
    }


def _describe(model: LanguageModel) -> str:
    if model.name == SCRIPTED:
        return "scripted (for a real one, set OPENAI_API_KEY, or OPENAI_BASE_URL and OPENAI_MODEL)"
    return f"{model.model} at {model.base_url}"
