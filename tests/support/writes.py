"""Writing to a conversation as a worker would, with no workflow, for tests of the journal and its readers."""

import json
import uuid
from dataclasses import dataclass

from django.db import connection

from apps.conversations.fence import Fence, owning, take_ownership
from apps.conversations.intake import Incoming, accept_message
from apps.conversations.locking import locked
from apps.conversations.models import Conversation, Message, Run
from apps.streaming.drafts import open_draft


def conversation_of(reader):
    return Conversation.objects.get(connector=reader.connector, key=reader.key)


def add_notices(reader, *texts):
    """Agent messages that belong to no run, in a conversation that is created if need be."""
    conversation, _ = Conversation.objects.get_or_create(
        connector=reader.connector, key=reader.key, audience="private", actor_id=reader.actor
    )
    said = {"position": 0, "role": "agent", "kind": "progress", "actor_id": "a"}
    with locked(conversation.id):
        return Message.objects.bulk_create(
            Message(conversation=conversation, key=uuid.uuid4().hex, text=text, **said) for text in texts
        )


@dataclass
class OpenDraft:
    fence: Fence
    attempt_id: uuid.UUID

    def entry(self, start, text):
        names = {"conversation_id": str(self.fence.conversation_id), "attempt_id": str(self.attempt_id)}
        return {**names, "generation": self.fence.generation, "start": start, "text": text}

    def append(self, start, text):
        return append_all(self.entry(start, text))[0]

    def replaced(self):
        """The draft of a newer execution."""
        return _own(Run.objects.get(pk=self.fence.run_id))


def append_all(*entries):
    with connection.cursor() as cursor:
        cursor.execute("SELECT verdict, committed FROM drafts_append(%s)", [json.dumps(entries)])
        return cursor.fetchall()


def start_draft(reader, message_id="q1"):
    """No worker may be running: its sweeper would take the run."""
    incoming = Incoming(conversation_key=reader.key, message_id=message_id, actor_id=reader.actor, text="Hi")
    accepted = accept_message(
        agent_id=reader.connector.agent_id, connector_id=reader.connector.id, incoming=incoming
    )
    return _own(Run.objects.get(pk=accepted.run_id))


def _own(run):
    with locked(run.conversation_id):
        fence = take_ownership(run, step=1, execution=run.step_execution + 1)
    draft = OpenDraft(fence, uuid.uuid4())
    with owning(fence) as owned:
        open_draft(owned, draft.attempt_id)
    return draft
