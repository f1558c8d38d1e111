"""The site that serves the guides' Django routes. It runs in the guides' project, in a process of its own."""

import json
from os import environ

import agent_urls
import chat_urls
import proxy_urls
import webhook_urls
from django.conf import settings
from django.contrib import auth
from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.urls import path

PAGE_TOOLS = json.loads(environ["PAGE_TOOLS"])
agent_urls.Agent.get_client_tools = lambda view: PAGE_TOOLS if b"agui_tools" in view.request.body else []


def begin(request):
    """Gives the site to the next test: points it at that test's connection, and logs its reader in."""
    settings.FORMATION.update(request.GET.dict())
    for module in (agent_urls, proxy_urls):
        module.formation.__init__(**settings.FORMATION)
    auth.login(request, auth.get_user_model().objects.get_or_create(username="reader")[0])
    get_token(request)
    return HttpResponse()


modules = (agent_urls, chat_urls, proxy_urls, webhook_urls)
urlpatterns = [path("begin", begin), *(route for module in modules for route in module.urlpatterns)]
