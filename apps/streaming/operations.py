"""Released migrations import the operation from here."""

from formation.database.operations import WithoutBlockingWrites

__all__ = ["WithoutBlockingWrites"]
