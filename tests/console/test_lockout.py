"""Failed logins, with FORMATION_PROXY_COUNT unset."""

import pytest
from django.contrib.auth.models import User
from django.test import Client, RequestFactory

from formation.admin.lockout import client_address
from tests.support.cast import unique


@pytest.fixture
def new_user(database, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return lambda: User.objects.create_user(unique("user"), password="right", is_staff=True).username


def try_login(username, password, forwarded_for, browser=None):
    fields, headers = {"username": username, "password": password}, {"X-Forwarded-For": forwarded_for}
    return (browser or Client()).post("/admin/login/", fields, headers=headers).status_code


def used_by(username):
    browser = Client()
    assert try_login(username, "right", "192.0.2.200", browser) == 302
    browser.post("/admin/logout/")
    return browser


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded_for", "counted"),
    [
        (None, "127.0.0.1", "198.51.100.1, 192.0.2.1", "192.0.2.1"),
        (None, "::ffff:10.0.0.2", "192.0.2.1:50123", "192.0.2.1"),
        (None, "10.0.0.2", "[2001:db8::5]:50123", "2001:db8::"),
        (None, "10.0.0.2", "100::1", "100::"),
        (None, "10.0.0.2", "unknown", "10.0.0.2"),
        (None, "10.0.0.2", "", "10.0.0.2"),
        (None, "1.2.3.4", "192.0.2.1", "1.2.3.4"),
        (0, "10.0.0.2", "192.0.2.1", "10.0.0.2"),
        (2, "1.2.3.4", "198.51.100.1, 192.0.2.1, 10.0.0.3", "192.0.2.1"),
        (2, "10.0.0.2", "192.0.2.1", "10.0.0.2"),
    ],
)
def test_the_address_that_counts(settings, proxies, peer, forwarded_for, counted):
    settings.FORMATION_PROXY_COUNT = proxies
    request = RequestFactory().post("/", REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded_for})
    assert client_address(request) == counted


def test_behind_a_proxy_a_guesser_locks_out_only_themselves(new_user):
    name = new_user()
    guesses = [try_login(name, "wrong", f"198.51.100.{claim}, 192.0.2.1") for claim in range(22)]
    assert guesses == [200] * 4 + [429] * 18
    assert (try_login(name, "right", "192.0.2.1"), try_login(name, "right", "192.0.2.2")) == (429, 302)


def test_forged_addresses_meet_a_limit_that_spares_the_users_own_browser(new_user):
    name, other = new_user(), new_user()
    own, anothers = used_by(name), used_by(other)
    guesses = [try_login(name, "wrong", f"198.51.100.{claim}") for claim in range(20)]
    assert guesses == [200] * 19 + [429]
    assert try_login(name, "right", "192.0.2.2") == try_login(name, "right", "192.0.2.2", anothers) == 429
    assert try_login(name, "right", "198.51.100.1", own) == 302
    own.post("/admin/logout/")
    assert [try_login(name, "wrong", f"192.0.2.{claim}", own) for claim in range(5)] == [200] * 4 + [429]
