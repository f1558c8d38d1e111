from uuid import UUID


def erase_preview_text(run_ids: list[UUID]) -> None:
    """Ids and reservations stay until the run is deleted."""
