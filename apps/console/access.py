"""Access that is judged again while a socket or a stream stays open."""

import time
from importlib import import_module
from uuid import UUID

from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest

from apps.agents.models import Agent
from formation.database import in_thread

RECHECK_SECONDS = 1


class Watcher:
    """Logging out, a new password, deactivation and removal from the agent all end its access."""

    def __init__(self, session_key: str | None, agent_id: UUID, *, admits_support: bool = False) -> None:
        self._agents_of = Agent.objects.staffed_by if admits_support else Agent.objects.operated_by
        self._session_key = session_key
        self._agent_id = agent_id
        self._allowed_until = 0.0

    async def allowed(self) -> bool:
        """The verdict may be up to RECHECK_SECONDS old."""
        if time.monotonic() >= self._allowed_until:
            asked_at = time.monotonic()
            if not await in_thread(self._judge):
                return False
            self._allowed_until = asked_at + RECHECK_SECONDS
        return True

    def _judge(self) -> bool:
        request = HttpRequest()
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(self._session_key)
        user = get_user(request)
        return user.is_staff and self._agents_of(user).filter(pk=self._agent_id).exists()
