"""States that a running Postgres can be put in."""

from contextlib import contextmanager

import psycopg

from tests.support.waiting import eventually


@contextmanager
def read_only(postgres):
    """As after a failover, when the address leads to a standby."""
    with psycopg.connect(postgres.url, autocommit=True) as operator:

        def switch(state):
            operator.execute(f"ALTER SYSTEM SET default_transaction_read_only = {state}")
            operator.execute("SELECT pg_reload_conf()")
            eventually(lambda: operator.execute("SHOW transaction_read_only").fetchone() == (state,))

        switch("on")
        try:
            yield
        finally:
            switch("off")
