from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from apps.conversations.models import Conversation
from formation.database.compiled import Compiled, among

KEYS = ["plain", "it's 100%s", "a\\b", "日本語"]


@Compiled
def named(connector_id, key):
    return Conversation.objects.filter(key=key, connector=connector_id, revoked=False).select_related(
        "connector"
    )


@pytest.fixture
def conversations(connector):
    return [Conversation.objects.create(connector=connector, key=key, audience="private") for key in KEYS]


def test_each_call_gets_the_rows_of_its_own_arguments(connector, conversations):
    def read(key):
        found = named.get(connector.pk, key)
        connection.close()
        return found.pk, found.history_cuts, found.connector.secret

    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(read, KEYS * 10))
    assert found == [(each.pk, {}, connector.secret) for each in conversations] * 10


def test_rows_are_read_afresh(connector, conversations):
    assert named.all(connector.pk, "plain") == conversations[:1]
    Conversation.objects.filter(connector=connector).update(revoked=True)
    assert named.first(connector.pk, "plain") is None
    with pytest.raises(Conversation.DoesNotExist):
        named.get(connector.pk, "plain")


def test_a_list_of_any_length_is_one_argument(connector, conversations):
    @Compiled
    def keys_but(skipped):
        theirs = Conversation.objects.filter(~among("key", skipped), connector=connector)
        return theirs.values_list("key", flat=True)

    for count in range(len(KEYS) + 1):
        assert set(keys_but.all(KEYS[:count])) == set(KEYS[count:])
