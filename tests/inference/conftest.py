import pytest

from tests.support.provider import FakeProvider


@pytest.fixture
def provider():
    with FakeProvider() as provider:
        yield provider


@pytest.fixture(params=["chat_completions", "responses", "openrouter", "anthropic"])
def api(request):
    return request.param


@pytest.fixture(params=[True, False], ids=["streamed", "whole"])
def stream(request):
    return request.param
