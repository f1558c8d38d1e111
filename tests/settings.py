"""Settings for the test process and for mypy. The `stack` fixture supplies the real database."""

import os

os.environ.update(
    DATABASE_URL="postgres:///unset?host=/nonexistent",
    SECRET_KEY="tests-" + "0123456789" * 5,
    FORMATION_ENCRYPTION_KEYS="dGVzdHMtdGVzdHMtdGVzdHMtdGVzdHMtdGVzdHMtISE=",
    FORMATION_ALLOW_PRIVATE_URLS="true",
    FORMATION_HTTPS="false",
)

from formation.settings import *  # noqa: F403

# Or each new test client would first list every static file.
WHITENOISE_AUTOREFRESH = True
