"""The agents and connections of a campaign."""

from dataclasses import dataclass

from apps.agents.models import Agent, LanguageModel
from apps.connectors.capabilities import Capability
from apps.connectors.models import Connector
from apps.tools.models import ToolSource
from tests.chaos.record import PRIVATE

STALL_SECONDS = 10
SPARE_MODEL = "spare"
GUARDS = ("approval", "confirmation")
# Characters: about six exchanges.
SMALL_HISTORY = 1500


@dataclass(frozen=True, kw_only=True)
class Role:
    """An agent. Its model has the same name, which tells the provider whom it is answering."""

    name: str
    api: str = "chat_completions"
    share: int = 1
    """Of conversations."""
    streams: bool = True
    streams_code: bool = False
    has_tools: bool = False
    waits_for: str = ""
    """The kind of input that its turns need."""
    has_fallback: bool = False
    streams_remarks: bool = False
    hands_over: bool = False
    summarizes: bool = False


APP_ROLES = [
    Role(name="plain", share=5),
    Role(name="routed", api="openrouter", share=4, has_fallback=True),
    Role(name="coder", api="anthropic", share=3, streams_code=True),
    Role(name="tools", api="responses", share=2, has_tools=True),
    Role(name="buffered", streams=False, has_tools=True),
    Role(name="approved", has_tools=True, waits_for="approval"),
    Role(name="confirmed", api="anthropic", has_tools=True, waits_for="confirmation"),
    Role(name="remarking", has_tools=True, streams_remarks=True),
    Role(name="paged", api="responses", waits_for="client_tool"),
    Role(name="personal", has_tools=True, waits_for="sign_in"),
    Role(name="desk", hands_over=True),
    Role(name="long", api="anthropic", summarizes=True),
]
BOT_ROLE = Role(name="bot")
ROLES = {role.name: role for role in (*APP_ROLES, BOT_ROLE)}


class Cast:
    def __init__(self, provider, tools, own_tools):
        self._provider, self._tools, self._own_tools = provider, tools, own_tools
        self._spare = self._model(SPARE_MODEL, "anthropic")

    def agent(self, role):
        budget = {"history_budget": SMALL_HISTORY} if role.summarizes else {}
        agent = Agent.objects.create(
            slug=role.name,
            name="Assistant",
            instructions=PRIVATE,
            model=self._model(role.name, role.api, **budget),
            fallback_model=self._spare if role.has_fallback else None,
            hand_over_when="The user asks for a person." if role.hands_over else "",
            summarize_history=role.summarizes,
        )
        if role.waits_for == "sign_in":
            ToolSource.objects.create(agent=agent, name="shop", url=self._own_tools.url, auth="per_actor")
        elif role.has_tools:
            guard = {f"{role.waits_for}_required": ["refund"]} if role.waits_for else {}
            ToolSource.objects.create(agent=agent, name="shop", url=self._tools.url, **guard)
        return agent

    def app(self, role):
        return self._connect(
            self.agent(role),
            streaming_enabled=role.streams,
            stream_code=role.streams_code,
            stream_remarks=role.streams_remarks,
            commands_enabled=True,
            capabilities=Capability.values,
        )

    def bot(self, agent, installation):
        fields = {"kind": installation.kind, "credentials": installation.credentials}
        return self._connect(agent, streaming_enabled=True, allowed_actors=["*"], **fields)

    def _connect(self, agent, **fields):
        return Connector.objects.create(agent=agent, name="App", **fields)

    def _model(self, name, api, **traits):
        where = {"base_url": self._provider.url, "api_key": self._provider.api_key}
        traits |= {"idle_timeout_seconds": STALL_SECONDS, "accepts": ["image"]}
        return LanguageModel.objects.create(name=name, model=name, api=api, **where, **traits)
