from formation.settings.environment import env, required

DATABASE_URL = required(
    "DATABASE_URL", "Set it to postgres://USER:PASSWORD@HOST/NAME, or run `dev` for a local stack."
)
FORMATION_LISTEN_DATABASE_URL = env.str("FORMATION_LISTEN_DATABASE_URL", DATABASE_URL).strip()
FORMATION_DATABASE_POOL_SIZE = env.int("FORMATION_DATABASE_POOL_SIZE", 8)

DATABASES = {
    "default": {
        **env.db_url_config(DATABASE_URL),
        # Cursors and prepared statements belong to a session, which a transaction pool does not keep.
        "DISABLE_SERVER_SIDE_CURSORS": True,
    }
}
# A system check refuses any other.
if DATABASES["default"].get("ENGINE") == "django.db.backends.postgresql":
    DATABASES["default"]["ENGINE"] = "formation.database"
FORMATION_CONNECTION_OPTIONS = {
    "prepare_threshold": None,
    "connect_timeout": 3,
    # Without these, a database host that vanishes is noticed after a quarter of an hour.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}
FORMATION_POOL_OPTIONS = {
    "min_size": 1,
    "max_size": FORMATION_DATABASE_POOL_SIZE,
    "timeout": 3,
    # The pool's backoff doubles without end. Giving up early lets the next request try afresh.
    "reconnect_timeout": 2,
}
DATABASES["default"]["OPTIONS"] = {
    **FORMATION_CONNECTION_OPTIONS,
    **DATABASES["default"].get("OPTIONS", {}),
    "pool": FORMATION_POOL_OPTIONS,
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
