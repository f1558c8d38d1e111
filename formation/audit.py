"""Who changed what. Entries go to the admin's own history, wherever the change was made."""

from typing import Any

from django.contrib.admin.models import CHANGE, LogEntry
from django.db import models


def record_change(user: Any, changed: models.Model, message: str, *, flag: int = CHANGE) -> None:
    """`message` names the change and never holds a secret."""
    LogEntry.objects.log_actions(user.pk, [changed], flag, message, single_object=True)
