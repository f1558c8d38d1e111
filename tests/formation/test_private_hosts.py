from ipaddress import ip_address

import httpx2
import pytest
from django.core.exceptions import ImproperlyConfigured

from formation.admin.display import url_of
from formation.private_hosts import allowed_host
from formation.settings.environment import env, words
from tests.console.operators import client_of, make_operator
from tests.support.api import Operator


@pytest.mark.parametrize(
    ("entry", "url", "allowed"),
    [
        ("tools", "http://TOOLS:8000/mcp", True),
        ("Tools.Internal.", "http://tools.internal/", True),
        ("my_tools", "http://my_tools/", True),
        ("b\u00fccher.internal", "http://xn--bcher-kva.internal/", True),
        ("tools.internal", "http://tools.internal.example.com/", False),
        ("tools.internal", "http://a.tools.internal/", False),
        ("*.svc.local", "http://a.b.svc.local/", True),
        (".svc.local", "http://a.svc.local/", True),
        ("*.svc.local", "http://asvc.local/", False),
        ("tools:80", "http://tools/", True),
        ("tools:80", "https://tools/", False),
        ("http://tools:8000/mcp", "http://tools:8000/hook", True),
        ("http://tools:8000/mcp", "http://tools:5432/", False),
        ("10.1.2.3", "http://any-name/", True),
        ("10.1.2.3:8096", "http://10.1.2.3:8096/", True),
        ("10.1.2.9/24", "http://any-name/", True),
        ("10.1.3.0/24", "http://any-name/", False),
        ("fd00::/8", "http://any-name/", False),
    ],
)
def test_what_an_entry_allows(entry, url, allowed):
    assert allowed_host(entry).covers(httpx2.URL(url), ip_address("10.1.2.3")) == allowed


def test_lists_and_ipv6_as_people_write_them():
    entries = words(' "::1, [::1];[::1]:80\n http://[::1]/mcp,"')
    assert len(entries) == 4
    assert all(allowed_host(each).covers(httpx2.URL("http://[::1]/"), ip_address("::1")) for each in entries)


@pytest.mark.parametrize(
    "entry",
    [
        *("*", "*.", "10.0.0.*", "10.0.0", "10.0.0.256", "10.0.0.0/33", "10.0.0.1-10.0.0.9", "10.0.0.1-9"),
        *("tools:http", "tools:99999", "tools/24", "a*.local", "ftp://tools", "http://me:pw@tools", "["),
    ],
)
def test_a_malformed_entry_is_not_guessed_at(entry):
    with pytest.raises(ValueError):
        allowed_host(entry)


def test_a_number_with_a_unit_is_not_read_without_it(monkeypatch):
    monkeypatch.setenv("SECONDS", "10m")
    with pytest.raises(ImproperlyConfigured, match="SECONDS must be a number"):
        env.float("SECONDS", 1)


def test_only_listed_hosts_are_saved_and_reached(settings, agent, connector, tools, webhook):
    settings.FORMATION_ALLOW_PRIVATE_URLS = False
    operator, path = Operator(agent), f"/api/agents/{agent.slug}"
    writes = {
        tools.url: ("POST", f"{path}/tool-sources", {"name": "shop", "url": tools.url}),
        webhook.url: ("PATCH", f"{path}/connectors/{connector.pk}", {"webhook_url": webhook.url}),
    }
    for url, write in writes.items():
        assert "FORMATION_ALLOWED_PRIVATE_HOSTS" in operator.invalid(*write)
        settings.FORMATION_ALLOWED_PRIVATE_HOSTS = [url]
        operator.ok(*write)

    source = agent.tool_sources.get()
    console = client_of(make_operator(agent))
    assert "FORMATION_ALLOWED_PRIVATE_HOSTS" in console.get(url_of(source, "tools")).text
    settings.FORMATION_ALLOWED_PRIVATE_HOSTS = ["127.0.0.0/8"]
    assert "refund" in console.get(url_of(source, "tools")).text
