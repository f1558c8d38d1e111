"""A provider's quirks, through a whole run."""

from apps.runtime.models import Attempt
from tests.support.cast import unique, update


def test_the_request_that_a_server_refused_for_a_field_is_in_the_ledger(reader, provider, agent):
    update(agent.model, model=unique("strict"))
    provider.refused_fields = {"stream_options"}
    provider.script("Done")
    run, _ = reader.ask()
    statuses = Attempt.objects.filter(run=run["id"]).values_list("status", flat=True)
    assert (run["status"], list(statuses)) == ("completed", ["failed", "succeeded"])
    assert ["stream_options" in body for body in provider.requests] == [True, False]
