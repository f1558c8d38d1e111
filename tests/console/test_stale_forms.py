"""A form that was opened before somebody else's change."""

from formation.admin.display import url_of
from tests.console.operators import form_in, history_of, make_operator, open_form, submit
from tests.support.cast import make_connector, update


def test_renaming_a_source_keeps_the_safeguards_that_it_has_gained(console, source):
    save = open_form(console, url_of(source))
    listed = [{"connector_id": str(make_connector(source.agent).pk), "actor_id": "ada"}]
    safeguards = {"approval_required": ["refund"], "disclosure": "listed", "actors": listed, "enabled": False}
    update(source, **safeguards)
    save(name="Renamed")
    source.refresh_from_db()
    assert {name: getattr(source, name) for name in safeguards} == safeguards
    assert (source.name, history_of(console, source)[-1][1]) == ("Renamed", "Name set")


def test_renaming_an_agent_restores_no_operator_and_loses_no_instructions(root_console, agent, operator):
    save = open_form(root_console, url_of(agent))
    successor = make_operator()
    agent.operators.set([successor])
    update(agent, instructions=" Kept\r\nas it is\n", reply_schema={"type": "object"})
    refused = save(name="")
    form_in(root_console, refused, url_of(agent))(name="Renamed")
    agent.refresh_from_db()
    assert (agent.name, agent.instructions) == ("Renamed", " Kept\r\nas it is\n")
    assert (agent.reply_schema, list(agent.operators.all())) == ({"type": "object"}, [successor])


def test_two_edits_of_one_field_conflict_until_the_second_is_saved_again(console, agent):
    save = open_form(console, url_of(agent))
    submit(console, url_of(agent), instructions="Theirs", name="Agreed")
    conflict = save(instructions="Mine", name="Agreed", max_inferences=3)
    assert set(conflict.context["adminform"].form.errors) == {"instructions", "__all__"}
    assert "it was changed to: Theirs" in conflict.text
    agent.refresh_from_db()
    assert (agent.instructions, agent.max_inferences) == ("Theirs", 25)

    form_in(console, conflict, url_of(agent))()
    agent.refresh_from_db()
    assert (agent.instructions, agent.max_inferences) == ("Mine", 3)


def test_an_error_opens_the_section_that_holds_it(root_console, agent):
    opened = '<details class="card" open>'
    assert opened not in submit(root_console, url_of(agent.model), name="").text
    assert opened in submit(root_console, url_of(agent.model), idle_timeout_seconds=0).text


def test_saving_a_source_that_was_removed_meanwhile_says_so(console, source):
    save = open_form(console, url_of(source))
    console.post(url_of(source, "remove"), follow=True)
    refused = save(disclosure="everyone")
    assert "was removed after you opened it" in refused.text and "Saved “" not in refused.text
    source.refresh_from_db()
    assert source.disclosure == "private"
    assert "Saved “" in form_in(console, refused, url_of(source))().text


def test_an_edit_to_a_field_that_has_gone_is_not_called_saved(console, source, connector):
    save = open_form(console, url_of(source))
    console.post(url_of(connector, "remove"))
    assert "Nothing was saved" in save(**{f"people_{connector.pk}": "ada"}).text
    assert "Saved “Renamed”" in save(name="Renamed").text
