"""Row triggers that only call a function from an app's `sql/`."""

import pgtrigger


def after(name: str, operation: pgtrigger.Operation, call: str, condition: str = "") -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name=name,
        when=pgtrigger.After,
        operation=operation,
        condition=pgtrigger.Condition(f"({condition})") if condition else None,
        func=f"PERFORM {call}; RETURN NULL;",
    )


def changed(*expressions: str) -> str:
    """A condition for an update. Each expression starts with a column's name."""
    old, new = (", ".join(f"{row}.{expression}" for expression in expressions) for row in ("OLD", "NEW"))
    return f"({old}) IS DISTINCT FROM ({new})"
