"""The real model that the OPENAI_* variables name, if they name one."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import httpx2

from apps.devstack.errors import DevstackError

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_MODEL = "gpt-5.4-mini"
CHECK_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class Provider:
    base_url: str
    api_key: str = field(repr=False)
    model: str


def provider_from_environment() -> tuple[Provider | None, str]:
    """Return it with a warning, empty if all seems well. Checking lists the models, which costs nothing."""
    api_key, base_url, model = (
        os.environ.get(f"OPENAI_{name}", "").strip() for name in ("API_KEY", "BASE_URL", "MODEL")
    )
    if not api_key and not base_url:
        return None, "OPENAI_MODEL has no effect without OPENAI_API_KEY or OPENAI_BASE_URL." if model else ""
    if not (api_key.isascii() and api_key.isprintable()):
        raise DevstackError("OPENAI_API_KEY holds a character that no key has. Copy the key again.")
    base_url = (base_url or OPENAI_URL).rstrip("/").removesuffix("/chat/completions")
    if not base_url.lower().startswith(("http://", "https://")):
        raise DevstackError("OPENAI_BASE_URL must be a whole URL, such as http://127.0.0.1:11434/v1")

    listed, warning = _list_models(base_url, api_key)
    if not model and base_url == OPENAI_URL:
        model = OPENAI_MODEL
    elif not model and len(listed) == 1:
        model = listed[0]
    elif not model:
        choices = f"The server offers {', '.join(listed[:10])}." if listed else warning
        raise DevstackError(f"Set OPENAI_MODEL to the name of a model at OPENAI_BASE_URL. {choices}".strip())
    return Provider(base_url=base_url, api_key=api_key, model=model), warning


def _list_models(base_url: str, api_key: str) -> tuple[list[str], str]:
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    try:
        response = httpx2.get(f"{base_url}/models", headers=headers, timeout=CHECK_SECONDS)
    except httpx2.InvalidURL as error:
        raise DevstackError(f"OPENAI_BASE_URL is not a valid URL: {error}") from error
    except httpx2.HTTPError as error:
        return [], (
            f"The model's server cannot be reached ({type(error).__name__}), so answers will fail. "
            "Start it, or check OPENAI_BASE_URL and your network."
        )
    if response.status_code == httpx2.codes.UNAUTHORIZED:
        return [], (
            "The model's server refuses OPENAI_API_KEY, so answers will fail. Correct it and start again, "
            "or unset it and OPENAI_BASE_URL to use the scripted model."
        )
    if response.status_code == httpx2.codes.NOT_FOUND and not urlsplit(base_url).path:
        return [], "The model's server has no API at OPENAI_BASE_URL. That URL usually ends in /v1."
    try:
        return [str(model["id"]) for model in response.json()["data"]], ""
    except (ValueError, LookupError, TypeError):
        # Not every compatible server lists its models.
        return [], ""
