"""States that a running Postgres can be put in."""

from contextlib import contextmanager

import psycopg

from tests.support.waiting import eventually

PATIENT = "-c statement_timeout=0 -c lock_timeout=0 -c transaction_timeout=0"


@contextmanager
def configured(postgres, name, value):
    """For every session, open ones too. Write `value` as SHOW does."""
    with psycopg.connect(postgres.url, autocommit=True) as operator:

        def switch(change, shown):
            operator.execute(f"ALTER SYSTEM {change}")
            operator.execute("SELECT pg_reload_conf()")
            eventually(lambda: operator.execute(f"SHOW {name}").fetchone() == shown)

        before = operator.execute(f"SHOW {name}").fetchone()
        switch(f"SET {name} = '{value}'", (value,))
        try:
            yield
        finally:
            switch(f"RESET {name}", before)


def read_only(postgres):
    """As after a failover, when the address leads to a standby."""
    return configured(postgres, "default_transaction_read_only", "on")


@contextmanager
def tables_locked(postgres, *models):
    """As by a long ALTER TABLE. Gives a function that counts the transactions seen waiting so far."""
    seen = set()
    with psycopg.connect(postgres.url, options=PATIENT) as operator:

        def count_waiters():
            seen.update(operator.execute("SELECT virtualtransaction FROM pg_locks WHERE NOT granted"))
            return len(seen)

        def lock():
            try:
                operator.execute(f"LOCK {', '.join(model._meta.db_table for model in models)}")
            except psycopg.errors.DeadlockDetected:
                return operator.rollback()
            return True

        eventually(lock)
        yield count_waiters


@contextmanager
def conversations_locked(postgres, keys):
    """As by a transaction that someone left open in psql."""
    with psycopg.connect(postgres.url, options=PATIENT) as operator:
        operator.execute(
            "SELECT FROM conversations_conversation WHERE key = ANY (%s) ORDER BY id FOR UPDATE", [keys]
        )
        yield
