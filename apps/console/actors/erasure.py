"""Erasing one person. A table that holds an actor's id, and does not go with their messages, needs a line here."""

from django.contrib.admin.models import LogEntry

from apps.console.actors.actor import Actor
from apps.definitions.models import unlist_from_revisions
from apps.gateway.models import ToldStranger
from apps.runtime.actions import erase_conversation
from apps.runtime.erasure import erase_from_shared
from apps.tools.credentials import Person
from apps.usage.actions import forget_actor

ERASED = "Erased an actor."
"""For the change log, which must not name them."""


def allowed_entry(actor_id: str) -> str:
    """The one entry in the change log that names an actor."""
    return f"Allowed {actor_id}."


def erase_actor(actor: Actor) -> None:
    """Each conversation commits by itself, so that only one is locked at a time. It is safe to repeat."""
    for conversation_id in actor.private_conversations.values_list("pk", flat=True):
        erase_conversation(conversation_id)
    for conversation_id in actor.shared_conversations.values_list("pk", flat=True):
        erase_from_shared(conversation_id, actor_id=actor.id)
    actor.files.delete()
    Person(connector_id=actor.connector.pk, actor_id=actor.id).credentials.delete()
    forget_actor(connector_id=actor.connector.pk, actor_id=actor.id)
    # Telegram pauses a chat, and a private one has the id of its person.
    actor.connector.cooldowns.filter(quota=actor.id).delete()
    LogEntry.objects.filter(object_id=str(actor.connector.pk), change_message=allowed_entry(actor.id)).update(
        change_message=allowed_entry("someone who was later erased")
    )
    unlist_from_revisions(actor.connector, actor.id)
    actor.ignored_messages.delete()
    ToldStranger.objects.filter(connector=actor.connector, actor_id=actor.id).delete()
