"""OpenAI's SDK, with no retry and nothing from the environment. Its import is slow: see `transport.load_sdk`.

Only its untyped route is used. The typed ones copy the whole prompt slowly, and take a cut stream for a whole one.
"""

import httpx2
from openai import APIConnectionError, AsyncOpenAI, AsyncStream, Omit

from apps.inference.decoder import Json

_LEFT_OUT = {"authorization": Omit(), "x-stainless-retry-count": Omit()}


class Sdk(AsyncOpenAI):
    def __init__(self, http_client: httpx2.AsyncClient) -> None:
        # Each request brings its own address and key. These only keep the SDK from looking for others.
        super().__init__(
            api_key="unused",
            admin_api_key="",
            base_url="",
            max_retries=0,
            timeout=http_client.timeout,
            http_client=http_client,
        )

    @property
    def default_headers(self) -> dict[str, str | Omit]:
        """The SDK's own would add an organization, a project and any header that a variable names."""
        return {"Content-Type": "application/json"}

    async def open(self, url: str, headers: httpx2.Headers, body: Json) -> httpx2.Response:
        try:
            events = await self.post(
                url,
                body=body,
                options={"headers": {**_LEFT_OUT, **headers}},
                cast_to=object,
                stream=True,
                stream_cls=AsyncStream[object],
            )
        except APIConnectionError as error:
            cause = error.__cause__ or error
            raise cause from cause.__cause__
        return events.response
