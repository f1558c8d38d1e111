from asgiref.sync import async_to_sync
from django.db import connection
from django.utils import timezone

from apps.tools.credentials import Person, act_as
from apps.tools.listings import Listing, store_listing
from apps.tools.models import ToolSource


def list_as_operator(source: ToolSource, operator_id: int | None) -> Listing:
    """Ask its server now, and store the answer. Call it outside a transaction."""
    from apps.tools.refreshing import ask_server  # The MCP SDK takes seconds to load.

    act_as(Person(operator_id=operator_id), [source])
    # Back to the pool, which must not run dry because another server is slow.
    connection.close()
    listing = async_to_sync(ask_server)(source)
    store_listing(source, listing)
    return listing


def remove_source(source: ToolSource) -> None:
    """Stop offering its tools and forget its credentials. Its disclosure rule stays in force."""
    source.removed_at = timezone.now()
    source.headers, source.oauth_client_secret = {}, None
    source.save(update_fields=["removed_at", "headers", "oauth_client_secret"])
