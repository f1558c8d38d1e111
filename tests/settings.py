"""Settings for the test process and for mypy. The `stack` fixture supplies the real database."""

import gc
import os

# Before the imports, which would otherwise bring on many full collections. mypy has set a higher one.
gc.set_threshold(max(gc.get_threshold()[0], 10_000))

# A developer's own collector gets no spans from the tests.
for name in [name for name in os.environ if name.startswith("OTEL_")]:
    del os.environ[name]
os.environ.update(
    DATABASE_URL="postgres:///unset?host=/nonexistent",
    SECRET_KEY="tests-" + "0123456789" * 5,
    FORMATION_ENCRYPTION_KEYS="dGVzdHMtdGVzdHMtdGVzdHMtdGVzdHMtdGVzdHMtISE=",
    FORMATION_ALLOW_PRIVATE_URLS="true",
    FORMATION_HTTPS="false",
)

from formation.settings import *  # noqa: E402, F403

# Or each new test client would first list every static file.
WHITENOISE_AUTOREFRESH = True
