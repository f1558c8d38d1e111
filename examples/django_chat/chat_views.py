import hashlib
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth import authenticate, login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.core.cache import cache
from django.db import IntegrityError, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from shop.articles import ARTICLES
from shop.models import Order, add_sample_orders

from formation_client import BlockingFormation
from formation_client.django import ProxyView

# The chat element answers this tool by itself, with a button for each choice.
ASK_USER = {
    "name": "ask_user",
    "description": "Ask the customer a question, and wait for the answer. Give choices if there are only a few.",
    "parameters": {
        "type": "object",
        "properties": {
            "question": {"type": "string"},
            "choices": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["question"],
    },
}


class Feed(ProxyView):
    """All that the page asks of Formation passes through here, signed, as the logged-in user."""

    formation = BlockingFormation(**settings.FORMATION)
    allow = ["list", "rename", "erase", "respond", "rate", "replaces", "attachments"]
    client_tools = [ASK_USER]

    def get_context(self) -> dict[str, Any]:
        """The model takes this as the app's word, so none of it comes from the browser."""
        latest = Order.objects.filter(customer=self.request.user).order_by("-number")[:10]
        return {"currency": "EUR", "latest_orders": [order.number for order in latest]}


@never_cache
@login_required
def chat(request: HttpRequest) -> HttpResponse:
    return render(request, "chat.html")


@never_cache
@login_required
def orders(request: HttpRequest) -> HttpResponse:
    return render(request, "orders.html", {"orders": Order.objects.filter(customer=request.user)})


def article(request: HttpRequest, slug: str) -> HttpResponse:
    if slug not in ARTICLES:
        raise Http404
    return render(request, "article.html", {"article": ARTICLES[slug]})


@never_cache
def sign_up(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and (user := _new_customer(request)):
        login(request, user)
    if request.user.is_authenticated:
        return redirect("home")
    return render(
        request, "account.html", {"form": UserCreationForm(request.POST or None), "signing_up": True}
    )


def _new_customer(request: HttpRequest) -> User | None:
    form = UserCreationForm(request.POST)
    username = request.POST.get("username", "").strip()
    # Each showing of the form has a token of its own.
    this_form = hashlib.sha256(f"{request.POST.get('csrfmiddlewaretoken')} {username}".encode()).hexdigest()
    if form.is_valid():
        with suppress(IntegrityError), transaction.atomic():
            user = form.save()
            add_sample_orders(user)
            cache.set(this_form, True, timeout=60)
            return user
    # A double click sends the form twice, and the browser heeds only the second answer.
    if cache.get(this_form):
        return authenticate(request, username=username, password=request.POST.get("password1"))
    return None
