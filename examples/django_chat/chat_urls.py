from chat_views import Feed, article, chat, orders, sign_up
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

urlpatterns = [
    path("", chat, name="home"),
    path("chats/<slug:key>", Feed.as_view(), name="feed"),
    path("orders", orders, name="orders"),
    path("help/<slug:slug>", article, name="article"),
    path(
        "login",
        LoginView.as_view(template_name="account.html", redirect_authenticated_user=True),
        name="login",
    ),
    path("logout", LogoutView.as_view(), name="logout"),
    path("sign-up", sign_up, name="sign-up"),
]
