from formation.settings.environment import comma_separated, env, required, secret, words

FORMATION_ENCRYPTION_KEYS = comma_separated(
    required("FORMATION_ENCRYPTION_KEYS", "Make one with: openssl rand -base64 32")
)
FORMATION_RUN_LEDGER_RETENTION_DAYS = env.int("FORMATION_RUN_LEDGER_RETENTION_DAYS", 30)
FORMATION_ALLOW_PRIVATE_URLS = env.bool("FORMATION_ALLOW_PRIVATE_URLS", False)
FORMATION_ALLOWED_PRIVATE_HOSTS = words(env.str("FORMATION_ALLOWED_PRIVATE_HOSTS", ""))
FORMATION_PUBLIC_URL = env.str("FORMATION_PUBLIC_URL", "").strip().rstrip("/")
FORMATION_CONTAINER_HOST = env.str("FORMATION_CONTAINER_HOST", "").strip()
FORMATION_METRICS_TOKEN = secret("FORMATION_METRICS_TOKEN")

MESH_GENERIC_MAX_STREAMS = env.int("MESH_GENERIC_MAX_STREAMS", 128)
MESH_GENERIC_MAX_STREAMS_PER_INSTALL = env.int("MESH_GENERIC_MAX_STREAMS_PER_INSTALL", 16)
# Clients rely on the protocol's figures as upper bounds, so these two can only be shortened.
FORMATION_STREAM_LIFETIME_SECONDS = min(env.float("FORMATION_STREAM_LIFETIME_SECONDS", 120), 120)
FORMATION_STREAM_HEARTBEAT_SECONDS = min(env.float("FORMATION_STREAM_HEARTBEAT_SECONDS", 15), 15)

FORMATION_TASK_QUEUE = env.str("TEMPORAL_TASK_QUEUE", "formation")
FORMATION_WORKER_CONCURRENCY = env.int("FORMATION_WORKER_CONCURRENCY", 500)
FORMATION_WORKER_GRACE_SECONDS = env.float("FORMATION_WORKER_GRACE_SECONDS", 600)
FORMATION_TOOL_TIMEOUT_SECONDS = env.float("FORMATION_TOOL_TIMEOUT_SECONDS", 60)

FORMATION_SLACK_API_URL = env.str("FORMATION_SLACK_API_URL", "https://slack.com/api/")
FORMATION_TELEGRAM_API_URL = env.str("FORMATION_TELEGRAM_API_URL", "https://api.telegram.org")
FORMATION_TEAMS_LOGIN_URL = env.str("FORMATION_TEAMS_LOGIN_URL", "https://login.microsoftonline.com")
FORMATION_TEAMS_KEYS_URL = env.str(
    "FORMATION_TEAMS_KEYS_URL", "https://login.botframework.com/v1/.well-known/keys"
)
FORMATION_TEAMS_SERVICE_ORIGINS = comma_separated(
    env.str("FORMATION_TEAMS_SERVICE_ORIGINS", "https://smba.trafficmanager.net")
)
FORMATION_PREVIEW_INTERVAL_SECONDS = env.float("FORMATION_PREVIEW_INTERVAL_SECONDS", 3)


LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"lines": {"()": "formation.logs.Formatter", "as_json": not env.bool("DEBUG", False)}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "lines"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        **{name: {"level": env.str("FORMATION_LOG_LEVEL", "INFO").upper()} for name in ("apps", "formation")},
        # These quote what they send and receive: prompts, tool results, URLs that hold a token.
        **{
            name: {"handlers": ["nowhere"], "propagate": False}
            for name in ("httpx2", "httpcore2", "mcp", "client", "httpx_aiohttp", "websockets")
        },
        # It quotes a malformed OTEL_EXPORTER_OTLP_HEADERS, which holds the collector's key.
        "opentelemetry.util.re": {"handlers": ["nowhere"], "propagate": False},
    },
}
