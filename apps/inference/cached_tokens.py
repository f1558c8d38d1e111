"""How much of a prompt came from the provider's cache, and how much went into it."""

from typing import Any

from apps.inference.decoder import as_count, as_object


def cached_tokens(raw_usage: Any) -> tuple[int | None, int | None]:
    """Those read and those written, each None if the provider did not say. The input's count includes both."""
    usage = as_object(raw_usage)
    details = as_object(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    return (
        as_count(details.get("cached_tokens", usage.get("cache_read_input_tokens"))),
        as_count(details.get("cache_write_tokens", usage.get("cache_creation_input_tokens"))),
    )
