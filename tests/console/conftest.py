import pytest

from tests.console.operators import client_of, log_in, make_operator
from tests.support.browser import browser, page
from tests.support.cast import update

__all__ = ["browser", "page"]


@pytest.fixture
def operator(agent):
    return make_operator(agent)


@pytest.fixture
def console(operator):
    """The admin, as the agent's operator."""
    return client_of(operator)


@pytest.fixture
def root_console(database):
    return client_of(make_operator(is_superuser=True))


@pytest.fixture
def playground(page, operator, connector):
    update(connector, commands_enabled=True, capabilities=["history", "rewrite", "confirm", "attachments"])
    log_in(page, operator)
    page.goto("/admin/playground/")
    return page
