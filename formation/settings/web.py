from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from formation.settings.environment import comma_separated, env, required
from formation.settings.product import FORMATION_PUBLIC_URL


def shipped(name_in_wheel: str, path_in_checkout: str) -> Path:
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / name_in_wheel
    return in_wheel if in_wheel.is_dir() else package.parent / path_in_checkout


SECRET_KEY = required("SECRET_KEY", "Make one with: openssl rand -base64 48")
DEBUG = env.bool("DEBUG", False)
ALLOWED_HOSTS = comma_separated(env.str("ALLOWED_HOSTS", "localhost,127.0.0.1,[::1]"))
if FORMATION_PUBLIC_URL:
    _public = urlsplit(FORMATION_PUBLIC_URL)
    ALLOWED_HOSTS.append(_public.hostname or "")
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]

FORMATION_HTTPS = env.bool("FORMATION_HTTPS", not DEBUG)
CSRF_FAILURE_VIEW = "apps.console.site.csrf_failure"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = FORMATION_HTTPS
if FORMATION_HTTPS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
SILENCED_SYSTEM_CHECKS = [
    # Redirecting to HTTPS is the proxy's job: backends and probes on the private network speak plain HTTP.
    "security.W008",
    # HSTS for subdomains, and preloading, bind hosts that are not ours.
    "security.W005",
    "security.W021",
]

INSTALLED_APPS = [
    "apps.agents",
    "apps.connectors",
    "apps.tools",
    "apps.definitions",
    "apps.conversations",
    "apps.usage",
    "apps.streaming",
    "apps.native",
    "apps.delivery",
    "apps.chats",
    "apps.runtime",
    "apps.gateway",
    "apps.console",
    "apps.devstack",
    "formation.admin.config.ConsoleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "pgtrigger",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "formation.middleware.KnownBrowserMiddleware",
    "formation.middleware.OutageMiddleware",
    "formation.middleware.NotFoundMiddleware",
]
ROOT_URLCONF = "formation.urls"
ASGI_APPLICATION = "formation.asgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [shipped("templates", "templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False

# Served from where they are installed, so that a deployment has no collectstatic step.
STATIC_URL = "/static/"
STATICFILES_DIRS = [("formation-client", shipped("client", "clients/js/dist"))]
WHITENOISE_USE_FINDERS = True

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

# How many proxies in front of the server append to X-Forwarded-For. formation/admin/lockout.py says what None does.
FORMATION_PROXY_COUNT = env.int("FORMATION_PROXY_COUNT", None)
# By name and address together, so that a guesser locks out neither that user elsewhere nor others at that address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "formation.admin.lockout.client_address"
AXES_FAILURE_LIMIT = "formation.admin.lockout.failure_limit"
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_LOCKOUT_TEMPLATE = "console/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_VERBOSE = False
