from typing import Any

from django.core.exceptions import ImproperlyConfigured
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from formation.settings.environment import env, required


def _parse(name: str, url: str) -> dict[str, Any]:
    """By libpq's rules, which the async connections and pg_dump follow too."""
    try:
        parameters = conninfo_to_dict(url)
    except ProgrammingError:
        parameters = {}
    # An @ in either is the rest of a password, which a connection error would then quote.
    if "dbname" not in parameters or "@" in f"{parameters.get('host')}{parameters['dbname']}":
        raise ImproperlyConfigured(
            f"{name} must be postgres://USER:PASSWORD@HOST/NAME. "
            "In the password, write @ as %40, / as %2F and % as %25."
        )
    return parameters


DATABASE_URL = required(
    "DATABASE_URL", "Set it to postgres://USER:PASSWORD@HOST/NAME, or run `dev` for a local stack."
)
_parameters = _parse("DATABASE_URL", DATABASE_URL)
FORMATION_LISTEN_DATABASE_URL = env.str("FORMATION_LISTEN_DATABASE_URL", DATABASE_URL).strip()
if FORMATION_LISTEN_DATABASE_URL:
    _parse("FORMATION_LISTEN_DATABASE_URL", FORMATION_LISTEN_DATABASE_URL)
# A process runs Python on one core, which five transactions keep busy. Each connection costs Postgres 4 to 7 MB.
FORMATION_DATABASE_POOL_SIZE = env.int("FORMATION_DATABASE_POOL_SIZE", 5)

_DEFAULTS = {
    "prepare_threshold": None,
    "connect_timeout": 3,
    # Without these, a database host that vanishes is noticed after a quarter of an hour.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}
FORMATION_CONNECTION_OPTIONS = {name: value for name, value in _DEFAULTS.items() if name not in _parameters}
FORMATION_POOL_OPTIONS = {
    "min_size": 1,
    "max_size": FORMATION_DATABASE_POOL_SIZE,
    "timeout": 3,
    # The pool's backoff doubles without end. Giving up early lets the next request try afresh.
    "reconnect_timeout": 2,
}
DATABASES = {
    "default": {
        "ENGINE": "formation.database",
        "NAME": _parameters.pop("dbname"),
        **{name.upper(): _parameters.pop(name, "") for name in ("user", "password", "host", "port")},
        "OPTIONS": {**FORMATION_CONNECTION_OPTIONS, **_parameters, "pool": FORMATION_POOL_OPTIONS},
        # Cursors and prepared statements belong to a session, which a transaction pool does not keep.
        "DISABLE_SERVER_SIDE_CURSORS": True,
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
