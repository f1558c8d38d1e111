"""Wording a request to a model. Web processes do that too, and are spared the HTTP clients that `client` loads."""

from dataclasses import replace

from apps.inference.decoder import Json
from apps.inference.formats.table import WIRE_FORMATS
from apps.inference.reshaping import reshape
from apps.inference.types import Endpoint, Prompt
from formation.limits import RESERVED_PARAMETERS
from formation.text import storable_json


def build_request(endpoint: Endpoint, prompt: Prompt, *, stream: bool) -> Json:
    """The request's JSON body. It holds no secret, and Postgres can store it."""
    parameters = {
        name: value for name, value in endpoint.parameters.items() if name not in RESERVED_PARAMETERS
    }
    body = WIRE_FORMATS[endpoint.api].request(
        replace(endpoint, model=endpoint.model.strip(), parameters=parameters),
        reshape(prompt, endpoint.answer_mode),
        stream=stream,
    )
    return storable_json({name: value for name, value in body.items() if value is not None})
