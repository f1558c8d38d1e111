"""An agent's daily limit on each actor's tokens."""

import json
from datetime import UTC, date, datetime, time, timedelta
from math import ceil
from typing import Any
from uuid import UUID

from django.db.models import F, Sum
from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.usage.models import BudgetCharge, DailyUsage
from formation.errors import Refusal

# English has about four bytes in a token, and Chinese about three.
_BYTES_PER_TOKEN = 3
# Providers add instructions of their own, most of all about tools.
_TOKENS_PER_REQUEST = 500
_TOKENS_PER_FILE = 2000


def check_budget(budget: int, *, connector_id: UUID, actor_id: str) -> None:
    now = timezone.now()
    if spent(connector_id=connector_id, actor_id=actor_id, day=now.date()) >= budget:
        midnight = datetime.combine(now.date() + timedelta(days=1), time.min, UTC)
        raise Refusal(
            429,
            "over_budget",
            "The limit on tokens for today has been reached. It starts afresh at 00:00 UTC.",
            retry_after=ceil((midnight - now).total_seconds()),
        )


def spent(*, connector_id: UUID, actor_id: str, day: date) -> int:
    reported = DailyUsage.objects.filter(connector_id=connector_id, actor_id=actor_id, day=day)
    charged = BudgetCharge.objects.filter(spender=_spender(connector_id, actor_id, day), day=day)
    # In this order, an erasure between the two counts its tokens twice and never not at all.
    return (
        reported.aggregate(all=Sum(F("input_tokens") + F("output_tokens"), default=0))["all"]
        + charged.aggregate(all=Sum("tokens", default=0))["all"]
    )


def charge(*, connector_id: UUID, actor_id: str, tokens: int) -> None:
    """Count tokens against today's budget that no report lists under the actor."""
    if tokens > 0:
        today = timezone.now().date()
        BudgetCharge.objects.create(spender=_spender(connector_id, actor_id, today), day=today, tokens=tokens)


def estimate_input(body: dict[str, Any], *, files: int) -> int:
    """For a request whose provider gave no count. Estimates are meant to err on the high side."""
    return _TOKENS_PER_REQUEST + files * _TOKENS_PER_FILE + estimate_output(body)


def estimate_output(content: Any) -> int:
    return ceil(len(json.dumps(content, ensure_ascii=False).encode(errors="replace")) / _BYTES_PER_TOKEN)


def _spender(connector_id: UUID, actor_id: str, day: date) -> str:
    return salted_hmac("daily budget", f"{day} {connector_id} {actor_id}", algorithm="sha256").hexdigest()
