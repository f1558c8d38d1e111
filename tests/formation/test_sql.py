"""Today's SQL files are what the migrations leave in the database."""

from pathlib import Path

from django.db import transaction

from tests.support.scratch import scratch_database, sql

FILES = sorted((Path(__file__).parents[2] / "apps").glob("*/sql/*.sql"))


def functions():
    # Triggers' own functions are declared on the models.
    found = sql(
        "SELECT oid::regprocedure::text, pg_get_functiondef(oid) FROM pg_proc "
        "WHERE pronamespace = 'public'::regnamespace AND proname NOT LIKE '%pgtrigger%'"
    )
    return dict(found)


def test_a_migrated_database_has_the_functions_in_todays_files_and_no_others(database):
    with scratch_database(database), transaction.atomic():
        migrated = functions()
        sql(f"DROP ROUTINE {', '.join(migrated)}")
        sql("SET LOCAL check_function_bodies = off")
        for file in FILES:
            sql(file.read_text())
        assert functions() == migrated
