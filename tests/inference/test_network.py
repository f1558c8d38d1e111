"""The way to a hosted provider: TLS, and a forward proxy."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from apps.inference import transport
from tests.inference.asking import ask
from tests.support.provider import FakeProvider


def self_signed(path, address):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Fake provider")
    today, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, today - day, today + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(secret + certificate.public_bytes(pem))
    return path


@pytest.fixture
def ask_over_tls(tmp_path, monkeypatch):
    async def ask_over_tls(*, certified="127.0.0.1", trusted=True):
        served = self_signed(tmp_path / "served.pem", certified)
        authority = served if trusted else self_signed(tmp_path / "other.pem", certified)
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(served)
        provider = FakeProvider()
        provider.server.socket = context.wrap_socket(provider.server.socket, server_side=True)
        with provider:
            provider.script("At ", "six.")
            return await ask(provider, base_url=provider.url.replace("http:", "https:")), provider.requests

    transport._tls_context.cache_clear()
    yield ask_over_tls
    transport._tls_context.cache_clear()


async def test_an_answer_streams_over_tls(ask_over_tls):
    outcome, _ = await ask_over_tls()
    assert outcome.streamed == "At six."


@pytest.mark.parametrize("fault", [{"trusted": False}, {"certified": "127.0.0.2"}])
async def test_nothing_is_sent_to_a_server_with_a_wrong_certificate(ask_over_tls, fault):
    outcome, requests = await ask_over_tls(**fault)
    assert "CERTIFICATE_VERIFY_FAILED" in outcome.error.detail and "SSLContext" not in outcome.error.detail
    assert requests == []


async def test_a_request_goes_through_the_environments_proxy(provider, monkeypatch):
    with FakeProvider() as proxy:
        monkeypatch.setenv("http_proxy", f"http://user:word@127.0.0.1:{proxy.server.server_port}")
        monkeypatch.setenv("no_proxy", "")
        await ask(provider)
    assert provider.requests == []
    assert proxy.headers[0]["Host"] == f"127.0.0.1:{provider.server.server_port}"
    assert proxy.headers[0]["Proxy-Authorization"] == "Basic dXNlcjp3b3Jk"
