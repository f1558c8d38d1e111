import secrets

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.generic import RedirectView

from formation_client import BlockingFormation
from formation_client.django import ProxyView

formation = BlockingFormation(**settings.FORMATION)


@login_required
def chat(request: HttpRequest, key: str) -> HttpResponse:
    return render(request, "chat.html", {"key": key, "new_key": secrets.token_hex(4)})


def sign_up(request: HttpRequest) -> HttpResponse:
    form = UserCreationForm(request.POST or None)
    if form.is_valid():
        login(request, form.save())
        return redirect("home")
    return render(request, "account.html", {"form": form, "signing_up": True})


urlpatterns = [
    path("", RedirectView.as_view(url="/chat/first"), name="home"),
    path("chat/<slug:key>", chat, name="chat"),
    path("chat/<slug:key>/feed", ProxyView.as_view(formation=formation), name="feed"),
    path("login", LoginView.as_view(template_name="account.html"), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("sign-up", sign_up, name="sign-up"),
]
