from django.utils import timezone

from apps.tools.models import ToolSource


def remove_source(source: ToolSource) -> None:
    """Stop offering its tools and forget its credentials. Its disclosure rule stays in force."""
    source.removed_at = timezone.now()
    source.headers, source.oauth_client_secret = {}, None
    source.save(update_fields=["removed_at", "headers", "oauth_client_secret"])
