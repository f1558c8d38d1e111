from os import environ
from pathlib import Path

HERE = Path(__file__).resolve().parent

FORMATION = {
    "url": environ["FORMATION_URL"],
    "install_id": environ["FORMATION_INSTALL_ID"],
    "secret": environ["FORMATION_SECRET"],
}
# Formation shows this when it calls the app's tools.
FORMATION_TOOLS_TOKEN = environ["FORMATION_TOOLS_TOKEN"]
# Links to the help articles start with this.
SITE_URL = environ.get("EXAMPLE_URL", "http://127.0.0.1:8001")

DEBUG = True
SECRET_KEY = environ["EXAMPLE_SECRET_KEY"]
ROOT_URLCONF = "chat_urls"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "shop",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    # Another site must not frame the page, and so trick a user into pressing Confirm.
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": environ["EXAMPLE_DATABASE"]}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [HERE / "templates"],
        "OPTIONS": {"context_processors": ["django.contrib.auth.context_processors.auth"]},
    }
]
STATIC_URL = "static/"
STATICFILES_DIRS = [HERE / "static"]

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{check}Validator"}
    for check in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
# Cookies ignore ports, so the default names would log you out of Formation's admin on the same host.
SESSION_COOKIE_NAME = "example_session"
CSRF_COOKIE_NAME = "example_csrf"
