import secrets
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth import authenticate, login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from shop.models import Order, add_sample_orders

from formation_client import BlockingFormation
from formation_client.django import ProxyView


class Feed(ProxyView):
    """All that the page asks of Formation passes through here, signed, as the logged-in user."""

    formation = BlockingFormation(**settings.FORMATION)
    allow = ["list", "rename", "erase", "respond", "rate", "replaces", "attachments"]

    def get_context(self) -> dict[str, Any]:
        """The model takes this as the app's word, so none of it comes from the browser."""
        latest = Order.objects.filter(customer=self.request.user).order_by("-number")[:10]
        return {"currency": "EUR", "latest_orders": [order.number for order in latest]}


@never_cache
@login_required
def new_chat(request: HttpRequest) -> HttpResponse:
    """A chat is only a key until its first message, so there is nothing to store."""
    return redirect("chat", secrets.token_hex(8))


@never_cache
@login_required
def chat(request: HttpRequest, key: str) -> HttpResponse:
    return render(request, "chat.html", {"key": key})


@never_cache
@login_required
def orders(request: HttpRequest) -> HttpResponse:
    return render(request, "orders.html", {"orders": Order.objects.filter(customer=request.user)})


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
    if form.is_valid():
        with suppress(IntegrityError), transaction.atomic():
            user = form.save()
            add_sample_orders(user)
            return user
    # A form that is sent twice finds its own account. The browser heeds only the second answer.
    username = request.POST.get("username", "").strip()
    return authenticate(request, username=username, password=request.POST.get("password1"))
