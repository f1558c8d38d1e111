from django.db import models

from apps.conversations.models import Message
from formation.limits import ID_CHARACTERS


class AlbumItem(models.Model):
    """One of the platform's messages that were joined into `message`."""

    message = models.ForeignKey(Message, models.CASCADE, related_name="album_items")
    album_id = models.TextField(db_index=True)
    # The platform's id for it.
    key = models.CharField(max_length=ID_CHARACTERS)

    class Meta:
        default_permissions = ()
