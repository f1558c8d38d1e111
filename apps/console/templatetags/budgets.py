from django import template
from django.db.models import F

from apps.agents.models import Agent
from apps.runtime.models import Attempt

register = template.Library()

_RECENT_RUNS = 50


@register.filter
def models_without_usage(agent: Agent) -> list[str]:
    """Those of its models whose latest response came with no count of tokens."""
    recent = agent.runs.order_by("-created_at").values("pk")[:_RECENT_RUNS]
    responses = Attempt.objects.filter(run__in=recent, status=Attempt.Status.SUCCEEDED).order_by("started_at")
    latest = dict(responses.values_list("model", F("input_tokens") + F("output_tokens")))
    names = [model.name for model in (agent.model, agent.fallback_model) if model]
    return [name for name in names if name in latest and not latest[name]]
