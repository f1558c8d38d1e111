import hashlib
import json
import os
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]

# A real app reads these three from its environment. The example borrows the demo connection of scripts/dev.
DATA_DIR = Path(os.environ.get("FORMATION_DATA_DIR", CHECKOUT / ".formation"))
try:
    dev = json.loads((DATA_DIR / "dev.json").read_text())
except FileNotFoundError:
    raise SystemExit(
        f"No dev.json in {DATA_DIR}. Start scripts/dev, or set FORMATION_DATA_DIR to its --data-dir."
    ) from None
FORMATION = {"url": dev["url"], "install_id": dev["install_id"], "secret": dev["install_secret"]}

DEBUG = True
SECRET_KEY = hashlib.sha256(f"example:{dev['install_secret']}".encode()).hexdigest()
ROOT_URLCONF = "chat_urls"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "example.sqlite3"}}
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [HERE / "templates"],
        "OPTIONS": {"context_processors": ["django.contrib.auth.context_processors.auth"]},
    }
]
STATIC_URL = "static/"
STATICFILES_DIRS = [HERE / "static", ("formation", CHECKOUT / "clients/js/src")]

LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
# Cookies ignore ports, so the default names would log you out of Formation's admin on the same host.
SESSION_COOKIE_NAME = "example_session"
CSRF_COOKIE_NAME = "example_csrf"
