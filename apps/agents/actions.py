"""Ending an operator's ways in, so that they stay ended whatever becomes of the account."""

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from apps.agents.models import ApiToken


def revoke_tokens(user: User) -> int:
    return ApiToken.objects.filter(user=user, revoked_at=None).update(revoked_at=timezone.now())


def end_sessions(user: User) -> None:
    # A session names its user only inside its signed data.
    current = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [session.pk for session in current if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()
