from django.apps import AppConfig


class RuntimeConfig(AppConfig):
    name = "apps.runtime"

    def ready(self) -> None:
        from apps.runtime.temporal import checks  # noqa: F401
