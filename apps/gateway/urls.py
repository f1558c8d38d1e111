from django.urls import path

from apps.gateway import chat_views

# A URL pasted into a platform's settings may gain a trailing slash, and platforms follow no redirects.
urlpatterns = [
    path(route + ending, view)
    for route, view in {
        "slack/<uuid:connector_id>/events": chat_views.slack_events,
        "telegram/<uuid:connector_id>/updates": chat_views.telegram_updates,
        "teams/<uuid:connector_id>/messages": chat_views.teams_messages,
    }.items()
    for ending in ("", "/")
]
