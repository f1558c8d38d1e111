import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from apps.devstack.errors import DevstackError
from apps.devstack.provider import Provider, provider_from_environment
from apps.devstack.services import free_port


class ModelList(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/v1/models":
            return self.send_error(404)
        if self.headers["Authorization"] != "Bearer right":
            return self.send_error(401)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": name} for name in self.server.models]}).encode())
        return None


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), ModelList) as server:
        server.models = ["small"]
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def given(monkeypatch):
    def given(base_url="", api_key="", model=""):
        monkeypatch.setenv("OPENAI_BASE_URL", base_url)
        monkeypatch.setenv("OPENAI_API_KEY", api_key)
        monkeypatch.setenv("OPENAI_MODEL", model)
        return provider_from_environment()

    return given


def test_with_nothing_set_the_model_is_scripted(given):
    assert given() == (None, "")
    assert given(model="small") == (
        None,
        "OPENAI_MODEL has no effect without OPENAI_API_KEY or OPENAI_BASE_URL.",
    )


@pytest.mark.parametrize("tail", ["", "/ ", "/chat/completions\r\n"])
def test_pasted_values_are_tidied(given, server, tail):
    expected = Provider(base_url=server.url, api_key="right", model="large")
    assert given(server.url + tail, " right\n", "large ") == (expected, "")


def test_a_wrong_key_is_reported_without_being_shown(given, server):
    _, warning = given(server.url, "sk-wrong", "small")
    assert "refuses OPENAI_API_KEY" in warning
    assert "sk-wrong" not in warning


def test_a_server_that_is_down_or_a_url_without_its_path_is_reported(given, server):
    assert "cannot be reached" in given(f"http://127.0.0.1:{free_port()}/v1", model="small")[1]
    assert "ends in /v1" in given(server.url.removesuffix("/v1"), model="small")[1]


def test_the_model_may_be_left_out_only_when_the_server_has_one(given, server):
    assert given(server.url, "right")[0].model == "small"
    server.models.append("large")
    with pytest.raises(DevstackError, match=r"Set OPENAI_MODEL.*offers small, large"):
        given(server.url, "right")


@pytest.mark.parametrize(
    ("base_url", "api_key", "named"),
    [
        ("127.0.0.1:1/v1", "", "OPENAI_BASE_URL"),
        ("http://127.0.0.1:port/v1", "", "OPENAI_BASE_URL"),
        ("http://127.0.0.1:1/v1", "sk-cut…", "OPENAI_API_KEY"),
    ],
)
def test_a_malformed_value_is_named(given, base_url, api_key, named):
    with pytest.raises(DevstackError, match=named):
        given(base_url, api_key, "small")
