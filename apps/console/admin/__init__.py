"""The pages that span apps. Importing a module registers its pages."""

from apps.console.admin import (
    agents,
    connections,
    conversations,
    language_models,
    records,
    run_records,
    runs,
    users,
)

__all__ = [
    "agents",
    "connections",
    "conversations",
    "language_models",
    "records",
    "run_records",
    "runs",
    "users",
]
