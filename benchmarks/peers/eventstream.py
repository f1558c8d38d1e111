"""django-eventstream, set up as its README says for several processes: stored in Postgres, announced by Redis."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import django
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.management import call_command
from django.urls import path

from benchmarks.peers.collector import tune_collector
from benchmarks.peers.relay import in_background, relay, serve_writer

WRITING_THREADS = 4

database = urlsplit(os.environ["DATABASE_URL"])
settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django_eventstream"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "HOST": database.hostname,
            "PORT": database.port,
            "USER": database.username,
            "PASSWORD": database.password,
            "NAME": database.path[1:],
        }
    },
    EVENTSTREAM_STORAGE_CLASS="django_eventstream.storage.DjangoModelStorage",
    EVENTSTREAM_REDIS={"host": "127.0.0.1", "port": int(os.environ["REDIS_PORT"])},
)
django.setup()

from django_eventstream import send_event, views  # noqa: E402

urlpatterns = [path("<channel>", views.events)]
# Each keeps its connection, so that no write pays for one.
threads = ThreadPoolExecutor(WRITING_THREADS)


def application() -> Any:
    tune_collector()
    return get_asgi_application()


async def begin(key: str, prompt: str) -> None:
    loop = asyncio.get_running_loop()
    in_background(relay(prompt, lambda text: loop.run_in_executor(threads, send_event, key, "data", text)))


if __name__ == "__main__":
    call_command("migrate", verbosity=0)
    serve_writer(begin)
