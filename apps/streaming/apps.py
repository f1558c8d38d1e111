from django.apps import AppConfig


class StreamingConfig(AppConfig):
    name = "apps.streaming"

    def ready(self) -> None:
        from apps.streaming import checks  # noqa: F401
